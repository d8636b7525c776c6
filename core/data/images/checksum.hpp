#pragma once

#include <cstdint>
#include <span>

namespace convoy::data {

// Finds accidental damage at about the speed of a copy, which a CRC does not. `words` is a multiple of 8 bytes long.
uint64_t checksum(std::span<const std::byte> words, uint64_t key);

}  // namespace convoy::data
