// MNIST's format: two zero bytes, a type code, the count of dimensions, their sizes, and the data, all big-endian.

#include <optional>

#include "core/data/sources/arrays/array.hpp"

namespace convoy::data {
namespace {

std::optional<ElementType> idx_element_type(char code) {
  switch (code) {
    case 0x08:
      return byte_elements;
    case 0x09:
      return ElementType{ElementKind::signed_integer, 1};
    case 0x0b:
      return ElementType{ElementKind::signed_integer, 2, true};
    case 0x0c:
      return ElementType{ElementKind::signed_integer, 4, true};
    case 0x0d:
      return ElementType{ElementKind::floating, 4, true};
    case 0x0e:
      return ElementType{ElementKind::floating, 8, true};
    default:
      return std::nullopt;
  }
}

}  // namespace

Array parse_idx(FileBytes file) {
  constexpr size_t word = 4;
  const std::string_view bytes = file.bytes;
  const auto type = bytes.size() >= word && bytes[0] == 0 && bytes[1] == 0 ? idx_element_type(bytes[2]) : std::nullopt;
  if (!type) {
    const std::string kind = describe_container(bytes);
    file.reject(kind.empty() ? "is not an idx file; check the path and data.format" : "is not an idx file but " + kind);
  }
  const size_t header = word + word * static_cast<uint8_t>(bytes[3]);
  if (bytes.size() < header) file.reject("is truncated inside its header");
  std::vector<int64_t> sizes;
  for (size_t at = word; at < header; at += word) {
    sizes.push_back(static_cast<int64_t>(read_unsigned(bytes.substr(at, word), true)));
  }
  file.bytes.remove_prefix(header);
  return dense_array(std::move(file), *type, std::move(sizes));
}

}  // namespace convoy::data
