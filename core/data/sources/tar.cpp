#include "core/data/sources/tar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_map>

#include "core/base/numbers.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

constexpr size_t tar_block = 512;

std::string_view up_to_null(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<uint64_t> digits_in_base(std::string_view text, int base) {
  text = trim(up_to_null(text));
  uint64_t number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (!text.empty() && (result.ec != std::errc{} || result.ptr != text.data() + text.size())) return std::nullopt;
  return number;
}

struct TarHeader {
  std::string_view block;

  char type() const { return block[156]; }
  std::string_view link() const { return up_to_null(block.substr(157, 100)); }

  std::string name() const {
    const bool posix = up_to_null(block.substr(257, 6)) == "ustar";
    const std::string prefix(posix ? up_to_null(block.substr(345, 155)) : "");
    return (prefix.empty() ? "" : prefix + "/").append(up_to_null(block.substr(0, 100)));
  }

  // Octal, or binary if its top bit is set.
  std::optional<uint64_t> size() const {
    return block[124] & 0x80 ? read_unsigned(block.substr(128, 8), true) : digits_in_base(block.substr(124, 12), 8);
  }

  bool checksum_holds() const {
    constexpr size_t field = 148, field_size = 8;
    uint64_t sum = field_size * ' ';
    for (size_t at = 0; at < tar_block; ++at) sum += at - field < field_size ? 0 : static_cast<uint8_t>(block[at]);
    return digits_in_base(block.substr(field, field_size), 8) == sum;
  }
};

// A pax header is records of the form "LENGTH key=value\n".
void read_pax_names(std::string_view records, std::string& name, std::string& link) {
  while (!records.empty()) {
    const size_t space = records.find(' ');
    const auto length = digits_in_base(records.substr(0, space), 10);
    if (space == records.npos || !length || *length < space + 2 || *length > records.size()) return;
    const std::string_view record = records.substr(space + 1, *length - space - 2);
    if (record.starts_with("path=")) name = record.substr(5);
    if (record.starts_with("linkpath=")) link = record.substr(9);
    records.remove_prefix(*length);
  }
}

[[noreturn]] void reject_header(const FileBytes& tar, size_t at) {
  if (at > 0) tar.reject(fmt::format("the tar header at byte {} is damaged; fetch it again", at));
  const std::string kind = describe_container(tar.bytes);
  tar.reject(kind.empty() || kind.starts_with("a tar") ? "is not a tar archive, or is damaged"
                                                       : "is not a plain tar archive but " + kind);
}

}  // namespace

std::vector<TarMember> regular_members(const FileBytes& tar) {
  std::vector<TarMember> members;
  std::unordered_map<std::string, std::string_view> contents;  // for hard links
  std::string name, link;                                      // long ones come in a member of their own, ahead
  for (size_t at = 0;;) {
    if (tar.bytes.size() < at + tar_block) {
      if (at == 0) reject_header(tar, at);
      tar.reject("the tar archive is truncated; fetch it again");
    }
    const TarHeader header{tar.bytes.substr(at, tar_block)};
    if (header.block.find_first_not_of('\0') == std::string_view::npos) return members;
    if (!header.checksum_holds() || !header.size()) reject_header(tar, at);
    const std::string_view content = tar.bytes.substr(at + tar_block, *header.size());
    if (content.size() < *header.size()) {
      tar.reject(fmt::format("the tar archive is truncated inside {}; fetch it again", excerpt(header.name())));
    }
    at += tar_block + base::round_up(std::ssize(content), tar_block);

    const char type = header.type();
    if (type == 'L' || type == 'K') (type == 'L' ? name : link) = up_to_null(content);
    if (type == 'x') read_pax_names(content, name, link);
    if (type == 'L' || type == 'K' || type == 'x') continue;
    if (name.empty()) name = header.name();
    const auto original =
        type == '1' ? contents.find(link.empty() ? std::string(header.link()) : link) : contents.end();
    if (type == '0' || type == '\0' || type == '7' || original != contents.end()) {
      members.push_back({name, original != contents.end() ? original->second : content});
      contents[name] = members.back().content;
    } else if (type != '5' && has_image_extension(name)) {
      tar.reject(fmt::format("{} is a link or a special file; pack the images themselves, with tar -h", name));
    }
    name.clear();
    link.clear();
  }
}

}  // namespace convoy::data
