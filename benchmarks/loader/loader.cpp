// Times the feed alone on device 0: class folders to normalised 224x224 fp32 batches, with a random crop and a flip.

#include <fmt/core.h>
#include <sys/resource.h>

#include <chrono>

#include "core/data/feed/feed.hpp"
#include "core/runtime/discovery.hpp"

namespace {

using namespace convoy;

constexpr base::ImageShape shape{3, 224, 224};

double images_per_second(const std::string& folder, int64_t steps, int batch, const std::string& cache) {
  const config::DataSpec spec{
      .format = config::DataFormat::folder, .train = {.path = {folder}}, .shape = shape, .cache = cache};
  const auto images = data::open_splits(spec, {}).train;
  if (batch < 1) throw base::InputError("BATCH must be at least 1");
  const int64_t epoch_steps = images->info().samples / batch;
  if (epoch_steps == 0) throw base::InputError(fmt::format("{}: needs at least {} images", folder, batch));

  const runtime::Device device = runtime::open_devices({0})[0];
  const runtime::Queue queue = device.make_queue();
  data::Feed feed(device, images,
                  {.shuffle = true,
                   .augment = {{config::AugmentType::random_resized_crop}, {config::AugmentType::flip}},
                   .normalize = {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}},
                   .capacity = batch,
                   .spare_device_bytes = device.abilities().global_bytes / 4},
                  {device.allocate(sizeof(ir::StepState)), device.allocate(batch * shape.count() * sizeof(float)),
                   device.allocate(batch * sizeof(ir::Label))});
  // Nothing is requested ahead of a run, so all of its work is timed.
  const auto run = [&](int64_t count) {
    for (int64_t step = 0; step < count; ++step) {
      feed.request({static_cast<int>(1 + step / epoch_steps), step % epoch_steps * batch, batch});
    }
    for (int64_t step = 0; step < count; ++step) feed.deliver(queue, {});
    queue.finish();
  };
  run(static_cast<int64_t>(feed.lookahead()));
  const auto start = std::chrono::steady_clock::now();
  run(steps);
  return static_cast<double>(steps * batch) /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 4 || count > 5) throw base::InputError("usage: loader_benchmark FOLDER STEPS BATCH [CACHE]");
  const double speed = images_per_second(arguments[1], std::stoll(arguments[2]), std::stoi(arguments[3]),
                                         count == 5 ? arguments[4] : "");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{{\"images_per_second\": {:.0f}, \"peak_kib\": {}}}\n", speed, usage.ru_maxrss);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
