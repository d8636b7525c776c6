#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/data/file_bytes.hpp"

namespace convoy::data {

enum class ElementKind { boolean, unsigned_integer, signed_integer, floating, byte_text, unicode_text };

struct ElementType {
  ElementKind kind = ElementKind::unsigned_integer;
  int size = 1;  // in bytes
  bool big_endian = false;

  bool is_text() const { return kind == ElementKind::byte_text || kind == ElementKind::unicode_text; }
  bool operator==(const ElementType&) const = default;
};

constexpr ElementType byte_elements{};
constexpr ElementType float_elements{ElementKind::floating, 4};

// A strided view of `file.bytes`, whose first byte is the first element's.
struct Array {
  FileBytes file;
  ElementType type;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // in bytes

  // A sample's first element. That of a watched file is in `copy`, to which the whole sample is read.
  const char* read_sample(int64_t index, std::string& copy) const;
};

// Throws base::InputError unless the elements fill `file.bytes` exactly.
Array dense_array(FileBytes file, ElementType type, std::vector<int64_t> sizes, bool fortran_order = false);

using NumberLoader = double (*)(const char* element);

// Null for text, and for a size that the kind does not come in.
NumberLoader number_loader(ElementType type);

Array parse_idx(FileBytes file);
Array parse_npy(FileBytes file);

// One array of an .npz file. The name may be empty if there is only one.
Array parse_npz(const FileBytes& file, const std::string& name);

// An .npy file, which may be gzipped, or "FILE.npz:NAME".
Array open_numpy_array(const std::string& path);
bool names_numpy_array(const std::string& path);

}  // namespace convoy::data
