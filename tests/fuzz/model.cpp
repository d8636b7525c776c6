#include "core/formats/model_file.hpp"
#include "core/formats/safetensors.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  formats::parse_safetensors(input.bytes, input.name);
  formats::read_model(as_file(input.bytes));
}
