#pragma once

#include "core/data/images/disk_cache.hpp"
#include "core/data/images/staging.hpp"
#include "core/data/sources/file_list.hpp"

namespace convoy::data {

// A list's images as data.cache keeps them: fitted where they are read whole, and of limited size where they are
// cropped. Each call gives the same whether or not the cache has the image yet.
class CachedImages {
 public:
  using Decoder = std::function<Image(int64_t index, const FileBytes& file, std::string& remark)>;
  using Warner = std::function<void(int64_t index, std::string_view remark)>;  // of a remark that was kept

  // `files` and `fit` must outlive it. Throws base::InputError if the folder cannot serve.
  CachedImages(const FileList& files, const ImageFit& fit, const base::Log& log, Decoder decode, Warner warn);

  // The chosen part of the original, or the fitted image if `choose` is null.
  Image read(int64_t index, const BoxChooser& choose) const;
  // Returns that only if it could not be staged.
  std::optional<Image> stage(int64_t index, const BoxChooser& choose, StagingRow& staging) const;
  bool holds(int64_t index) const;

 private:
  const DiskCache& cache_for(const BoxChooser& choose) const { return choose ? originals_ : fitted_; }
  std::optional<DiskCache::Entry> find(int64_t index, uint64_t stamp, const BoxChooser& choose) const;
  DecodedImage decode(int64_t index, bool is_cropped) const;
  ImageRows decode_and_keep(int64_t index, uint64_t stamp, const BoxChooser& choose) const;

  const FileList& files_;
  const ImageFit& fit_;
  const int longest_side_;
  DiskCache fitted_, originals_;
  Decoder decode_;
  Warner warn_;
};

}  // namespace convoy::data
