#include "parallel/checkpoint/checkpoint.hpp"

#include "parallel/setup/agreement.hpp"
#include "tests/fuzz/target.hpp"

// Chance never gets a real checksum right, and nothing behind it would be reached.
uint64_t convoy::parallel::checksum(const base::NamedTensors&, uint64_t) { return 0; }

void convoy::fuzz::parse(const data::FileBytes& input) {
  try {
    parallel::parse_checkpoint(input.bytes, input.name);
  } catch (const parallel::DamagedCheckpoint&) {
    // The run would fall back on an older one.
  }
}
