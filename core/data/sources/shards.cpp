#include "core/data/sources/shards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/base/encoding.hpp"
#include "core/data/sources/json_labels.hpp"
#include "core/data/sources/labels/label_columns.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/tar.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

bool lies_in_clutter(std::string_view path) {
  for (size_t begin = 0; begin < path.size();) {
    const std::string_view part = path.substr(begin, path.find('/', begin) - begin);
    if (part != "." && part != ".." && is_clutter(part)) return true;
    begin += part.size() + 1;
  }
  return false;
}

// Empty if the last part of the path has no dot.
std::string_view before_last_dot(std::string_view path) {
  const size_t mark = path.find_last_of("./");
  return mark == path.npos || path[mark] == '/' ? "" : path.substr(0, mark);
}

// WebDataset's own key ends at the first dot of the last part.
std::string_view before_first_dot(std::string_view path) { return path.substr(0, path.find('.', path.rfind('/') + 1)); }

// Pairs images with labels. Keys may hold dots themselves, as in "img.0001.jpg", so the longest that fits is taken.
class MemberPairs {
 public:
  struct Pair {
    const TarMember *image = nullptr, *label = nullptr;
  };

  MemberPairs(const FileBytes& tar, const std::vector<TarMember>& members, const config::ColumnsSpec& columns)
      : tar_(tar), label_extension_(columns.label.empty() ? "cls" : "json") {
    const std::string ending = "." + columns.image;
    std::vector<const TarMember*> images;
    for (const TarMember& member : members) {
      if (lies_in_clutter(member.name)) continue;
      if (extension_of(member.name) == label_extension_) {
        add_label(member);
      } else if (has_image_extension(member.name) && (columns.image.empty() || member.name.ends_with(ending) ||
                                                      before_last_dot(member.name).ends_with(ending))) {
        images.push_back(&member);
      }
    }
    for (const TarMember* image : images) add_image(*image);
  }

  // In the order in which each sample first appears.
  std::vector<Pair> in_order() && {
    // A shard may describe itself in a JSON file too.
    if (label_extension_ == "json") std::erase_if(pairs_, describes_shard);
    for (const Pair& pair : pairs_) {
      if (pair.image == nullptr) tar_.reject(pair.label->name + " has no image of the same name");
    }
    std::sort(pairs_.begin(), pairs_.end(),
              [](const Pair& a, const Pair& b) { return std::min(a.image, a.label) < std::min(b.image, b.label); });
    return std::move(pairs_);
  }

 private:
  static constexpr size_t ambiguous = SIZE_MAX;

  static bool describes_shard(const Pair& pair) {
    const std::string_view name = pair.label->name, file = name.substr(name.rfind('/') + 1);
    return pair.image == nullptr && (file.starts_with('_') || file.starts_with("meta") || file.starts_with("info"));
  }

  [[noreturn]] void reject_both(const TarMember& first, const TarMember& second, std::string_view cure) const {
    tar_.reject(fmt::format("{} and {} belong to one sample; {}", first.name, second.name, cure));
  }

  void add_label(const TarMember& label) {
    const auto [place, fresh] = by_key_.emplace(before_last_dot(label.name), pairs_.size());
    if (!fresh) reject_both(*pairs_[place->second].label, label, "keep one");
    if (const auto [other, first] = by_short_key_.emplace(before_first_dot(label.name), pairs_.size()); !first) {
      other->second = ambiguous;
    }
    pairs_.push_back({nullptr, &label});
  }

  Pair& pair_of(const TarMember& image) {
    for (std::string_view key = before_last_dot(image.name); !key.empty(); key = before_last_dot(key)) {
      if (const auto found = by_key_.find(key); found != by_key_.end()) return pairs_[found->second];
    }
    const auto found = by_short_key_.find(before_first_dot(image.name));
    if (found != by_short_key_.end() && found->second != ambiguous) return pairs_[found->second];
    tar_.reject(fmt::format("{} has no .{} file of the same name to give its class{}", image.name, label_extension_,
                            label_extension_ == "cls" ? "; for a field of KEY.json, set data.columns.label" : ""));
  }

  void add_image(const TarMember& image) {
    Pair& pair = pair_of(image);
    if (pair.image != nullptr) {
      reject_both(*pair.image, image, "keep one, or give the end of the right one's name as data.columns.image");
    }
    pair.image = &image;
  }

  const FileBytes& tar_;
  std::string_view label_extension_;
  std::vector<Pair> pairs_;
  std::unordered_map<std::string_view, size_t> by_key_, by_short_key_;
};

std::string cls_label(const FileBytes& tar, const TarMember& member) {
  constexpr size_t longest_label = 1024;
  if (member.content.size() > longest_label) tar.reject(member.name + " is too long to be a class");
  return base::to_utf8(member.content);
}

}  // namespace

std::vector<ShardSample> parse_shard(const FileBytes& tar, const config::ColumnsSpec& columns) {
  const std::vector<TarMember> members = regular_members(tar);
  std::vector<ShardSample> samples;
  for (const auto& [image, label] : MemberPairs(tar, members, columns).in_order()) {
    const auto offset = static_cast<uint64_t>(image->content.data() - tar.bytes.data());
    auto labels = columns.label.empty() ? std::vector{cls_label(tar, *label)} : json_labels(tar, *label, columns);
    samples.push_back({image->name, std::move(labels), offset, image->content.size()});
  }
  if (samples.empty()) tar.reject("holds no samples; each is KEY.jpg or KEY.png, with its class in KEY.cls");
  return samples;
}

Listing list_shards(const std::vector<std::string>& paths, const config::ColumnsSpec& columns,
                    const LabelOptions& options) {
  std::vector<std::vector<ShardSample>> shards(paths.size());
  WorkerPool::shared()->for_each(std::ssize(paths),
                                 [&](int64_t at) { shards[at] = parse_shard(map_file(paths[at]), columns); });
  FileList files{RootKind::tar, paths};
  LabelColumns labels(columns.label, options);
  for (size_t shard = 0; shard < paths.size(); ++shard) {
    for (const ShardSample& sample : std::exchange(shards[shard], {})) {
      files.add(shard, sample.name, sample.offset, sample.size);
      labels.add(sample.labels, [&] { return files.describe(files.entries.size() - 1); });
    }
  }
  return {std::move(files), labels.resolve()};
}

}  // namespace convoy::data
