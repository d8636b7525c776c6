#include "core/plan/host_values.hpp"

#include <algorithm>

namespace convoy::plan {
namespace {

template <uint16_t (*round)(float), float (*widen)(uint16_t)>
struct Rounded {
  Rounded() = default;
  explicit Rounded(double value) : bits(round(static_cast<float>(value))) {}
  operator float() const { return widen(bits); }

  uint16_t bits = 0;
};

// Calls `work` with a zero of the C++ type that `type` stands for.
template <typename Work>
auto with_element_type(base::DType type, const Work& work) {
  if (type == base::DType::bf16) return work(Rounded<base::to_bf16, base::from_bf16>{});
  if (type == base::DType::f16) return work(Rounded<base::to_f16, base::from_f16>{});
  if (type == base::DType::f64) return work(double{});
  if (type == base::DType::u8) return work(uint8_t{});
  if (type == base::DType::i32) return work(int32_t{});
  return work(float{});
}

template <typename To, typename From>
std::vector<To> converted(std::span<const From> values) {
  std::vector<To> result(values.size());
  std::transform(values.begin(), values.end(), result.begin(), [](From value) { return static_cast<To>(value); });
  return result;
}

}  // namespace

template <typename T>
void write_as(const runtime::Queue& queue, const runtime::Buffer& to, base::DType type, std::span<const T> values) {
  with_element_type(type, [&]<typename Element>(Element) {
    if constexpr (std::is_same_v<Element, T>) {
      queue.write_and_wait(to, 0, std::as_bytes(values));
    } else {
      const std::vector<Element> elements = converted<Element>(values);
      queue.write_and_wait(to, 0, std::as_bytes(std::span(elements)));
    }
  });
}

template <typename T>
std::vector<T> read_as(const runtime::Queue& queue, const runtime::Buffer& from, base::DType type, int64_t count) {
  return with_element_type(type, [&]<typename Element>(Element) {
    std::vector<Element> elements(count);
    queue.read_and_wait(from, 0, std::as_writable_bytes(std::span(elements)));
    if constexpr (std::is_same_v<Element, T>) {
      return elements;
    } else {
      return converted<T, Element>(elements);
    }
  });
}

template void write_as(const runtime::Queue&, const runtime::Buffer&, base::DType, std::span<const float>);
template void write_as(const runtime::Queue&, const runtime::Buffer&, base::DType, std::span<const double>);
template std::vector<float> read_as(const runtime::Queue&, const runtime::Buffer&, base::DType, int64_t);
template std::vector<double> read_as(const runtime::Queue&, const runtime::Buffer&, base::DType, int64_t);

}  // namespace convoy::plan
