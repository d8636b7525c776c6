#include <fmt/core.h>

#include <algorithm>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/data/feed/augment.hpp"
#include "core/data/feed/feed.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "launcher/pictures/sheet.hpp"
#include "parallel/setup/device_choice.hpp"

namespace convoy::launcher {
namespace {

// The start of the first epoch, as the feed leaves it for the model but for the normalisation.
struct FirstSamples {
  std::vector<int64_t> indices;
  std::vector<float> images, targets;
  std::vector<ir::Label> labels;  // in place of the targets, where each is one class
};

FirstSamples first_samples(const config::Experiment& experiment, const std::shared_ptr<const data::Dataset>& dataset,
                           int count) {
  const data::DatasetInfo& info = dataset->info();
  const config::DataSpec& spec = experiment.data;
  FirstSamples first{.images = std::vector<float>(count * info.shape.count())};
  first.labels.resize(info.target.is_label() ? count : 0);
  first.targets.resize(info.target.is_label() ? 0 : count * info.target.shape.count());
  const auto images = std::as_writable_bytes(std::span(first.images));
  const auto labels = info.target.is_label() ? std::as_writable_bytes(std::span(first.labels))
                                             : std::as_writable_bytes(std::span(first.targets));

  const int number = parallel::eligible_devices(runtime::find_devices(), experiment.parallel).front().number;
  const runtime::Device device = runtime::open_devices({number}).front();
  const runtime::Queue queue = device.make_queue();
  const data::FeedTargets buffers{device.allocate(sizeof(ir::StepState)), device.allocate(images.size()),
                                  device.allocate(labels.size())};
  data::Feed feed(device, dataset,
                  {.seed = experiment.seed,
                   .shuffle = spec.shuffle,
                   .augment = spec.augment,
                   .normalize = spec.normalize,
                   .on_bad_sample = spec.on_bad_sample,
                   .capacity = count,
                   .log = console_log(),
                   .sampling = spec.sampling,
                   .batch_size = experiment.train.batch_size},
                  buffers);
  feed.request({.count = count});
  std::ranges::copy(feed.deliver(queue, {}), std::back_inserter(first.indices));
  queue.read_and_wait(buffers.images, 0, images);
  queue.read_and_wait(buffers.labels, 0, labels);

  const size_t channels = info.shape.channels;
  const std::vector<float> table = data::normalization_table(spec.normalize, info.shape.channels);
  for (size_t at = 0; at < first.images.size(); ++at) {
    first.images[at] = first.images[at] / table[channels + at % channels] + table[at % channels];
  }
  return first;
}

std::vector<std::string> label_caption(ir::Label label, const std::vector<std::string>& names) {
  const auto name = [&](int number) { return number < 0 ? "(ignored)" : class_caption(names, number); };
  if (label.first == label.second) return {name(label.first)};
  return {fmt::format("{:.0f}% {}", 100 * (1 - label.second_share), name(label.first)),
          fmt::format("{:.0f}% {}", 100 * label.second_share, name(label.second))};
}

std::vector<std::string> target_caption(std::span<const float> target, const std::vector<std::string>& names,
                                        bool are_tags) {
  constexpr size_t most_lines = 4;
  std::vector<std::string> lines;
  for (size_t at = 0; at < target.size(); ++at) {
    if (!are_tags) lines.push_back(fmt::format("{:.5g}", target[at]));
    if (are_tags && target[at] > 0) lines.push_back(class_caption(names, at));
  }
  if (lines.size() <= most_lines) return lines;
  lines[most_lines - 1] = fmt::format("and {} more", lines.size() - most_lines + 1);
  lines.resize(most_lines);
  return lines;
}

// The first channel of a float target, in the image's shape and from black to white.
std::vector<float> as_image(std::span<const float> target, const data::DatasetInfo& info, data::PixelRange range) {
  const base::ImageShape from = info.target.shape, to = info.shape;
  const auto [least, most] = std::ranges::minmax(target.first(from.count() / from.channels));
  std::vector<float> pixels;
  for (int64_t y = 0; y < to.height; ++y) {
    for (int64_t x = 0; x < to.width; ++x) {
      const float value = target[y * from.height / to.height * from.width + x * from.width / to.width];
      pixels.insert(pixels.end(), to.channels, std::lerp(range[0], range[1], (value - least) / (most - least)));
    }
  }
  return pixels;
}

void write_preview(const config::Experiment& experiment, const std::string& path, int wanted) {
  const Workload workload = open_workload_alone(experiment);
  const data::DatasetInfo& info = workload.data.train->info();
  const FirstSamples first =
      first_samples(experiment, workload.data.train, static_cast<int>(std::min<int64_t>(wanted, info.samples)));
  require_some_read(std::ssize(first.indices), "data.train");
  std::vector<Tile> tiles;
  for (size_t row = 0; row < first.indices.size(); ++row) {
    const auto part = [row](const std::vector<float>& all, base::ImageShape shape) {
      const auto own = std::span(all).subspan(row * shape.count(), shape.count());
      return std::vector(own.begin(), own.end());
    };
    Tile tile{part(first.images, info.shape)};
    const std::vector<float> target =
        info.target.is_label() ? std::vector<float>() : part(first.targets, info.target.shape);
    if (info.target.is_label()) {
      tile.caption = label_caption(first.labels[row], info.class_names);
    } else if (!info.target.has_pixels()) {
      tile.caption = target_caption(target, info.class_names, !is_regression(experiment.loss.type));
    }
    tiles.push_back(tile);
    if (info.target.is_mask()) {
      tiles.push_back({tile.pixels, target});
    } else if (info.target.has_pixels()) {
      tiles.push_back({as_image(target, info, workload.pixel_range)});
    }
    print_line(printable(workload.data.train->sample_name(first.indices[row])) + (tile.caption.empty() ? "" : "\t") +
               printable(base::join(tile.caption, ", ")));
  }
  // Small images are enlarged by a whole factor, so that each pixel shows.
  const int side = std::max(info.shape.height, info.shape.width);
  const SheetLayout layout{6, side > 384 ? 384 : side * static_cast<int>(base::ceil_div(128, side))};
  base::write_atomically(path, draw_sheet(tiles, info, workload.pixel_range, layout));
  print_line("saved " + path);
}

ExitStatus run_preview(const Arguments& arguments) {
  constexpr int most_samples = 600;
  check_file_to_write(arguments.text("OUT.png"), ".png");
  const int samples = arguments.positive_integer("--samples").value_or(24);
  base::require(samples <= most_samples, fmt::format("--samples: a sheet holds at most {}", most_samples));
  const ConfigFile config(arguments);
  config.blaming([&] { write_preview(config.experiment, arguments.text("OUT.png"), samples); });
  return ExitStatus::done;
}

}  // namespace

Command preview_command() {
  return {
      "preview", "Draw training samples as the model gets them, with their labels or masks",
      "convoy preview configs/fashion_cnn.yaml samples.png",
      config_options({{"OUT.png", "The picture to write"}, {"--samples", "How many to draw (24)", Takes::one, "N"}}),
      run_preview};
}

}  // namespace convoy::launcher
