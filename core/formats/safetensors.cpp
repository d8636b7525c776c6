// The format: 8 bytes that give the header's length, a JSON header, then the tensors' bytes, all little-endian.

#include "core/formats/safetensors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/numbers.hpp"
#include "core/base/text.hpp"
#include "core/formats/json.hpp"

namespace convoy::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t longest_header = 100'000'000;  // the format's own limit
constexpr const char* metadata_key = "__metadata__";

float from_f64(double value) { return static_cast<float>(value); }

template <typename Stored, float (*convert)(Stored)>
void convert_all(const char* bytes, std::vector<float>& values) {
  for (float& value : values) {
    Stored stored{};
    std::memcpy(&stored, bytes, sizeof stored);
    bytes += sizeof stored;
    value = convert(stored);
  }
}

void copy_all(const char* bytes, std::vector<float>& values) {
  std::copy_n(bytes, values.size() * sizeof(float), reinterpret_cast<char*>(values.data()));
}

struct StoredType {
  std::string_view name;
  uint64_t size;
  void (*decode)(const char*, std::vector<float>&);
};

constexpr StoredType stored_types[] = {{"F32", 4, copy_all},
                                       {"F16", 2, convert_all<uint16_t, base::from_f16>},
                                       {"BF16", 2, convert_all<uint16_t, base::from_bf16>},
                                       {"F64", 8, convert_all<double, from_f64>}};

// What the header claims of one tensor.
struct Claim {
  std::string name;
  const StoredType* type = nullptr;  // null for a tensor that is passed over
  std::vector<int64_t> shape;
  uint64_t begin = 0, end = 0;
};

[[noreturn]] void refuse_tensor(const std::string& name, const std::string& problem) {
  throw base::InputError(fmt::format("tensor '{}' {}", name, problem));
}

std::vector<int64_t> sizes_in(const Json& entry, const std::string& name, const char* field) {
  const auto list = entry.find(field);
  const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size.get<int64_t>() >= 0; };
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
    refuse_tensor(name, fmt::format("has no valid {}; the file is damaged", field));
  }
  return list->get<std::vector<int64_t>>();
}

bool shape_fills(const Claim& claim) {
  const uint64_t bytes = claim.end - claim.begin;
  if (std::ranges::count(claim.shape, 0) > 0) return bytes == 0;
  uint64_t product = claim.type->size;
  for (const int64_t size : claim.shape) {
    if (static_cast<uint64_t>(size) > bytes / product) return false;
    product *= size;
  }
  return product == bytes;
}

Claim read_claim(const std::string& name, const Json& entry, uint64_t data_bytes) {
  const std::vector<int64_t> offsets = sizes_in(entry, name, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    refuse_tensor(name, "has no valid data_offsets; the file is damaged");
  Claim claim{name, nullptr, sizes_in(entry, name, "shape"), static_cast<uint64_t>(offsets[0]),
              static_cast<uint64_t>(offsets[1])};
  if (claim.end > data_bytes) {
    refuse_tensor(name,
                  fmt::format("ends at byte {} of {}; the file is cut short, so copy it again", claim.end, data_bytes));
  }
  if (name == "num_batches_tracked" || name.ends_with(".num_batches_tracked")) return claim;
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) refuse_tensor(name, "has no valid dtype; the file is damaged");
  const auto type_name = dtype->get<std::string>();
  claim.type = std::ranges::find(stored_types, type_name, &StoredType::name);
  if (claim.type == std::end(stored_types))
    refuse_tensor(name, fmt::format("is {}; save it as F32, F16 or BF16", type_name));
  if (!shape_fills(claim)) {
    refuse_tensor(name, fmt::format("is {} {} but has {} bytes; the file is damaged", type_name,
                                    base::format_shape(claim.shape), claim.end - claim.begin));
  }
  return claim;
}

// With no overlap, the tensors together cannot claim more memory than the file's size allows.
void check_claims_tile(std::vector<Claim>& claims, uint64_t data_bytes) {
  std::ranges::sort(claims, {}, [](const Claim& claim) { return std::pair(claim.begin, claim.end); });
  uint64_t position = 0;
  for (const Claim& claim : claims) {
    if (claim.begin != position)
      refuse_tensor(claim.name, "does not start where the one before it ends; the file is damaged");
    position = claim.end;
  }
  if (position != data_bytes) {
    throw base::InputError(fmt::format("{} bytes follow the last tensor; the file is damaged", data_bytes - position));
  }
}

std::map<std::string, std::string> read_metadata(const Json& entry) {
  if (entry.is_null()) return {};
  if (!entry.is_object() ||
      !std::all_of(entry.begin(), entry.end(), [](const Json& value) { return value.is_string(); })) {
    throw base::InputError("its __metadata__ is not a map of strings; the file is damaged");
  }
  return entry.get<std::map<std::string, std::string>>();
}

std::string_view take_header(std::string_view& bytes) {
  if (bytes.starts_with("PK\3\4")) {
    throw base::InputError(
        "this is a zip archive, such as torch.save writes; save it with safetensors.torch.save_file");
  }
  uint64_t length = 0;
  if (bytes.size() > sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
  if (length == 0 || length > longest_header || bytes[sizeof length] != '{')
    throw base::InputError("this is not a safetensors file");
  bytes.remove_prefix(sizeof length);
  if (length > bytes.size()) throw base::InputError("the file is cut short inside its header; copy it again");
  const std::string_view header = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return header;
}

Safetensors parse_contents(std::string_view bytes) {
  const Json header = parse_json(take_header(bytes), "its header");
  Safetensors contents;
  std::vector<Claim> claims;
  for (const auto& entry : header.items()) {
    if (entry.key() == metadata_key) {
      contents.metadata = read_metadata(entry.value());
    } else {
      claims.push_back(read_claim(entry.key(), entry.value(), bytes.size()));
    }
  }
  check_claims_tile(claims, bytes.size());
  for (const Claim& claim : claims) {
    if (claim.type == nullptr) continue;
    base::HostTensor& tensor = contents.tensors[claim.name];
    tensor = {claim.shape, std::vector<float>((claim.end - claim.begin) / claim.type->size)};
    claim.type->decode(bytes.data() + claim.begin, tensor.values);
  }
  return contents;
}

}  // namespace

Safetensors parse_safetensors(std::string_view bytes, const std::string& label) {
  try {
    return parse_contents(bytes);
  } catch (const base::InputError& error) {
    throw base::InputError(label + ": " + error.what());
  }
}

Safetensors read_safetensors(const std::filesystem::path& path) {
  return parse_safetensors(base::read_file(path), path.string());
}

void write_safetensors(const std::filesystem::path& path, const Safetensors& contents) {
  Json header = Json::object();
  if (!contents.metadata.empty()) header[metadata_key] = contents.metadata;
  std::vector<std::string_view> parts(2);
  uint64_t position = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    parts.emplace_back(reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float));
    header[name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {position, position + parts.back().size()}}};
    position += parts.back().size();
  }
  std::string text = json_text(header);
  text.resize(base::round_up(static_cast<int64_t>(text.size()), 8), ' ');
  const uint64_t length = text.size();
  parts[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  parts[1] = text;
  base::write_atomically(path, parts);
}

}  // namespace convoy::formats
