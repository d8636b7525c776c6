#include "launcher/run/event_file.hpp"

#include <array>
#include <chrono>
#include <cstring>

#include "core/base/files.hpp"

namespace convoy::launcher {
namespace {

// Protocol-buffer tags: the field's number times 8, plus its wire type.
constexpr char wall_time_tag = 0x09, step_tag = 0x10, file_version_tag = 0x1a, summary_tag = 0x2a;  // Event
constexpr char summary_value_tag = 0x0a;                                                            // Summary
constexpr char value_name_tag = 0x0a, simple_value_tag = 0x15;                                      // Summary.Value

constexpr size_t frame_overhead = 16;  // the length, its checksum and the body's checksum

template <class Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string delimited(char tag, const std::string& bytes) { return tag + varint(bytes.size()) + bytes; }

std::string masked_crc32c(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78U;
      remainders[byte] = crc;
    }
    return remainders;
  }();
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = crc >> 8 ^ table[(crc ^ byte) & 0xff];
  return little_endian<uint32_t>((~crc >> 15 | ~crc << 17) + 0xa282ead8U);
}

std::string framed_event(const std::string& fields) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string event = wall_time_tag + little_endian(now.count()) + fields;
  const std::string length = little_endian<uint64_t>(event.size());
  return length + masked_crc32c(length) + event + masked_crc32c(event);
}

size_t size_of_whole_frames(std::string_view bytes, size_t most_frames) {
  size_t size = 0;
  for (; most_frames > 0 && bytes.size() - size >= frame_overhead; --most_frames) {
    uint64_t length = 0;
    std::memcpy(&length, bytes.data() + size, sizeof length);
    if (length == 0 || length > bytes.size() - size - frame_overhead) break;
    size += frame_overhead + length;
  }
  return size;
}

}  // namespace

EventFile::EventFile(const std::filesystem::path& path, size_t events_kept) : file_(path) {
  const size_t kept = size_of_whole_frames(base::read_file(path), 1 + events_kept);
  file_.cut_to(kept);
  if (kept == 0) file_.append(framed_event(delimited(file_version_tag, "brain.Event:2")));
}

void EventFile::add(int64_t step, const Scalars& scalars) const {
  std::string summary;
  for (const auto& [name, value] : scalars) {
    const std::string number = simple_value_tag + little_endian(static_cast<float>(value));
    summary += delimited(summary_value_tag, delimited(value_name_tag, name) + number);
  }
  file_.append(framed_event(step_tag + varint(step) + delimited(summary_tag, summary)));
}

}  // namespace convoy::launcher
