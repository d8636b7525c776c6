#include "core/data/sources/shards.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  unless_refused([&] { data::parse_shard(input, {}); });
  // Chance seldom gets a checksum right, so the input is tried again with every likely header's mended.
  std::string mended(input.bytes);
  constexpr size_t block = 512, field = 148;
  for (size_t at = 0; at + block <= mended.size(); at += block) {
    if (mended[at + field] == '\0') continue;
    mended.replace(at + field, 8, 8, ' ');
    unsigned sum = 0;
    for (size_t place = at; place < at + block; ++place) sum += static_cast<unsigned char>(mended[place]);
    for (size_t digit = 6; digit-- > 0; sum /= 8) mended[at + field + digit] = static_cast<char>('0' + sum % 8);
  }
  unless_refused([&] { data::parse_shard({"mended", mended}, {}); });
  data::parse_shard({"mended", mended}, {"jpg", {"a.b"}});
}
