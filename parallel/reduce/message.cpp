#include "parallel/reduce/message.hpp"

#include <algorithm>

namespace convoy::parallel {

Slice Slice::part(size_t index, size_t parts) const {
  const size_t each = (count + parts * alignment - 1) / (parts * alignment) * alignment;
  const size_t before = std::min(index * each, count);
  return {first + before, std::min(each, count - before)};
}

size_t Message::bytes() const {
  size_t bytes = 0;
  for (const runtime::Buffer& buffer : replicas.front().result) bytes += buffer.size();
  return bytes;
}

std::vector<Slice> Message::rounds(size_t most_bytes) const {
  const size_t count = bytes() / base::size_of(type), most = most_bytes / base::size_of(type);
  if (count == 0) return {};
  const size_t each = std::min(most, Slice{0, count}.part(0, (count + most - 1) / most).count);
  std::vector<Slice> rounds;
  for (size_t first = 0; first < count; first += each) rounds.push_back({first, std::min(each, count - first)});
  return rounds;
}

void for_each_piece(const DeviceArray& array, base::DType type, Slice slice,
                    const std::function<void(const runtime::Buffer& piece, size_t at)>& visit) {
  const size_t first = slice.first * base::size_of(type), end = first + slice.count * base::size_of(type);
  size_t start = 0;
  for (const runtime::Buffer& buffer : array) {
    const size_t from = std::max(first, start), to = std::min(end, start + buffer.size());
    if (from < to) visit(buffer.slice(from - start, to - from), from - first);
    start += buffer.size();
  }
}

void pack(const runtime::Queue& queue, const DeviceArray& from, base::DType type, Slice slice,
          const runtime::Buffer& to) {
  for_each_piece(from, type, slice, [&](const runtime::Buffer& piece, size_t at) {
    queue.copy(piece, to.slice(at, piece.size()), piece.size());
  });
}

void unpack(const runtime::Queue& queue, const runtime::Buffer& from, base::DType type, Slice slice,
            const DeviceArray& to) {
  for_each_piece(to, type, slice, [&](const runtime::Buffer& piece, size_t at) {
    queue.copy(from.slice(at, piece.size()), piece, piece.size());
  });
}

}  // namespace convoy::parallel
