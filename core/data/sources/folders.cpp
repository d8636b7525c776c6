#include "core/data/sources/folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

struct ClassFolder {
  size_t root = 0;
  std::string name, path;
  FoundImages images;
};

bool names_a_split(const std::string& name) {
  const std::string word = base::lower_case(name);
  return word == "train" || word == "training" || word == "test" || word == "testing" || word == "val" ||
         word == "valid" || word == "validation";
}

void add_class_folders(const std::string& path, size_t root, const base::Log& log, std::vector<ClassFolder>& found) {
  const auto [folders, files, lost] = list_folder(path);
  if (!lost.empty()) {
    throw base::InputError(fmt::format(
        "{}: this link leads nowhere, so a class would be missing; mount or restore its folder, or remove the link",
        (std::filesystem::path(path) / lost[0]).string()));
  }
  if (folders.empty()) {
    throw base::InputError(path + ": has no sub-folders; put each class's images in one that is named after it");
  }
  if (std::all_of(folders.begin(), folders.end(), names_a_split)) {
    log.warning(fmt::format("{}: its sub-folders ({}) are taken as classes; if they are splits, point the path at one",
                            path, base::join(folders, ", ")));
  }
  if (const auto loose = std::count_if(files.begin(), files.end(), has_image_extension); loose > 0) {
    log.warning(fmt::format("{}: images outside the class folders are left out: {} in all", path, loose));
  }
  for (const std::string& name : folders) found.push_back({root, name, std::filesystem::path(path) / name});
}

void report_omissions(const std::vector<ClassFolder>& folders, const base::Log& log) {
  FoundImages all;
  for (const ClassFolder& folder : folders) {
    if (folder.images.paths.empty()) log.warning(folder.path + ": this class folder holds no images");
    if (all.other_files == 0) all.first_other_file = folder.images.first_other_file;
    all.other_files += folder.images.other_files;
    all.lost_folders.insert(all.lost_folders.end(), folder.images.lost_folders.begin(),
                            folder.images.lost_folders.end());
  }
  all.report_omissions(log);
}

}  // namespace

Listing list_class_folders(const std::vector<std::string>& roots, const base::Log& log) {
  std::vector<ClassFolder> folders;
  for (size_t root = 0; root < roots.size(); ++root) add_class_folders(roots[root], root, log, folders);
  WorkerPool::shared()->for_each(std::ssize(folders),
                                 [&](int64_t at) { folders[at].images = find_images(folders[at].path); });
  report_omissions(folders, log);

  std::map<std::string, std::vector<ClassFolder*>> classes;
  for (ClassFolder& folder : folders) classes[base::to_utf8(folder.name)].push_back(&folder);
  Listing listing{{RootKind::folder, roots}};
  for (const auto& [name, members] : classes) {
    for (const ClassFolder* folder : members) {
      for (const std::string& path : folder->images.paths) listing.files.add(folder->root, folder->name + "/" + path);
    }
    listing.labels.values.resize(listing.files.entries.size(), listing.labels.classes++);
    listing.labels.names.push_back(name);
  }
  if (listing.files.entries.empty()) throw base::InputError(roots[0] + ": its class folders hold no images");
  return listing;
}

}  // namespace convoy::data
