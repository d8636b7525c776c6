// NumPy's format: a magic string, a version, the header's length, a Python dictionary, and the data.

#include <fmt/core.h>

#include <charconv>

#include "core/data/sources/arrays/array.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

class NpyHeader {
 public:
  NpyHeader(const FileBytes& file, std::string_view text) : file_(file), text_(text) {}

  ElementType element_type() const {
    std::string_view name = value_of("descr");
    if (name.starts_with('[')) file_.reject("is a structured array; save each field as an array of its own");
    if (!name.starts_with('\'') && !name.starts_with('"')) reject_damaged();
    name = name.substr(1, name.find(name[0], 1) - 1);
    std::string_view rest = name;
    ElementType type{.big_endian = rest.starts_with('>')};
    if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
    if (rest.starts_with('O')) {
      file_.reject("holds pickled Python objects; stack them into one array of numbers, and save that");
    }
    constexpr std::string_view codes = "buifSU";  // in ElementKind's order
    const size_t kind = rest.empty() ? codes.npos : codes.find(rest[0]);
    uint16_t size = 0;
    if (kind != codes.npos) std::from_chars(rest.data() + 1, rest.data() + rest.size(), size);
    if (size > 0) type.kind = static_cast<ElementKind>(kind);
    type.size = type.kind == ElementKind::unicode_text ? 4 * size : size;
    if (!type.is_text() && number_loader(type) == nullptr) {
      file_.reject(
          fmt::format("the dtype '{}' is not supported; convert it with astype(numpy.float32)", excerpt(name)));
    }
    if (type.size == 1) type.big_endian = false;
    return type;
  }

  bool fortran_order() const {
    const std::string_view value = value_of("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) reject_damaged();
    return value.starts_with("True");
  }

  std::vector<int64_t> sizes() const {
    std::string_view rest = value_of("shape");
    if (!rest.starts_with('(')) reject_damaged();
    std::vector<int64_t> sizes;
    for (rest = trim(rest.substr(1)); !rest.starts_with(')');) {
      const auto result = std::from_chars(rest.data(), rest.data() + rest.size(), sizes.emplace_back());
      if (result.ec != std::errc{} || sizes.size() > max_dimensions) reject_damaged();
      rest.remove_prefix(result.ptr - rest.data());
      if (rest.starts_with('L')) rest.remove_prefix(1);  // Python 2's long
      rest = trim(rest);
      if (rest.starts_with(',')) rest = trim(rest.substr(1));
    }
    return sizes;
  }

 private:
  static constexpr size_t max_dimensions = 64;

  [[noreturn]] void reject_damaged() const { file_.reject("its npy header is damaged: " + excerpt(text_)); }

  // The rest of the header, from the key's value on.
  std::string_view value_of(std::string_view key) const {
    const size_t colon = text_.find(':', text_.find(key));
    if (colon == text_.npos) reject_damaged();
    return trim(text_.substr(colon + 1));
  }

  const FileBytes& file_;
  std::string_view text_;
};

}  // namespace

Array parse_npy(FileBytes file) {
  constexpr std::string_view magic = "\x93NUMPY";
  std::string_view rest = file.bytes;
  if (!rest.starts_with(magic)) {
    const std::string kind = describe_container(rest);
    file.reject(kind.empty() ? "is not an npy file; write it with numpy.save" : "is not an npy file but " + kind);
  }
  const auto take = [&](size_t count) {
    if (rest.size() < count) file.reject("is truncated inside its header");
    rest.remove_prefix(count);
    return std::string_view(rest.data() - count, count);
  };
  const int version = static_cast<uint8_t>(take(magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3) file.reject(fmt::format("npy version {} is not supported; 1 to 3 are", version));
  const NpyHeader header(file, take(read_unsigned(take(version == 1 ? 2 : 4), false)));
  const ElementType type = header.element_type();
  return dense_array({file.name, rest, file.owner, file.checked_copy}, type, header.sizes(), header.fortran_order());
}

}  // namespace convoy::data
