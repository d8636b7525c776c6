#include "parallel/checkpoint/checkpoint_folder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace convoy::parallel {
namespace {

namespace fs = std::filesystem;

constexpr size_t checkpoints_kept = 3;

std::string checkpoint_name(int64_t step) { return fmt::format("step-{:010}.safetensors", step); }

bool starts_as_checkpoint(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
  return name.starts_with(checkpoint_name(0));
}

std::vector<fs::path> own_files(const fs::path& folder, bool partial) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    const bool wanted = partial ? base::is_partial_file(name) : name.size() == checkpoint_name(0).size();
    if (wanted && starts_as_checkpoint(name)) files.push_back(entry.path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw base::InputError(fmt::format("{}: cannot be listed: {}", folder.string(), error.message()));
  }
  std::sort(files.begin(), files.end());
  return files;
}

void remove_files(const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    std::error_code error;
    fs::remove(file, error);
    if (error) throw base::RunError(fmt::format("{}: cannot be removed: {}", file.string(), error.message()));
  }
}

}  // namespace

void save_checkpoint(const fs::path& folder, Checkpoint checkpoint) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw base::RunError(fmt::format("{}: cannot be made: {}", folder.string(), error.message()));
  remove_files(own_files(folder, true));
  const fs::path path = folder / checkpoint_name(checkpoint.progress.steps_done);
  try {
    write_checkpoint(path, std::move(checkpoint));
  } catch (const base::RunError& failure) {
    throw base::RunError(fmt::format("{}; earlier checkpoints are whole, so mend that and resume", failure.what()));
  }
  // Later files are damaged ones that this run fell back from. They must not push whole ones out.
  std::vector<fs::path> older = list_checkpoints(folder);
  older.erase(std::upper_bound(older.begin(), older.end(), path), older.end());
  older.resize(older.size() - std::min(older.size(), checkpoints_kept));
  remove_files(older);
}

std::optional<Checkpoint> load_newest_checkpoint(const fs::path& folder, Communicator& communicator,
                                                 const base::Log& log) {
  std::optional<Checkpoint> checkpoint;
  const std::string bytes = on_first_rank(communicator, [&] {
    const std::vector<fs::path> files = list_checkpoints(folder);
    for (auto file = files.rbegin(); file != files.rend(); ++file) {
      std::string contents = base::read_file(*file);
      try {
        checkpoint = parse_checkpoint(contents, file->string());
        return contents;
      } catch (const DamagedCheckpoint& damage) {
        if (file + 1 == files.rend()) {
          throw base::InputError(
              fmt::format("{}; this checkpoint is damaged and there is none before it, so restore it or start afresh "
                          "with --overwrite",
                          damage.what()));
        }
        log.warning(fmt::format("{}; this checkpoint is damaged, so the one before it is used", damage.what()));
      }
    }
    return std::string();
  });
  if (!checkpoint && !bytes.empty()) checkpoint = parse_checkpoint(bytes, "rank 0's checkpoint");
  return checkpoint;
}

std::vector<fs::path> list_checkpoints(const fs::path& folder) { return own_files(folder, false); }

void remove_checkpoints(const fs::path& folder) {
  remove_files(own_files(folder, true));
  remove_files(list_checkpoints(folder));
  std::error_code not_empty;
  if (!fs::is_symlink(folder, not_empty)) fs::remove(folder, not_empty);
}

}  // namespace convoy::parallel
