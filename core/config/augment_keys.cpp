// The steps of data.augment, and their options.

#include "core/config/keys.hpp"
#include "core/config/scalars.hpp"

namespace convoy::config {
namespace {

constexpr Range up_to_one{.high = 1}, area_share{.high = 1, .low_open = true};

Field interval_field(Interval& ends, Range range) {
  return then(pair_field(ends, range), [&ends](const Node& node) {
    if (ends[0] > ends[1]) node.fail("needs the lower end first");
  });
}

// Intervals of degrees, one after the other. Those that are left out stay 0, and one number x stands for [-x, x].
template <size_t Count>
Field angles_field(std::array<double, Count>& ends, double limit) {
  using Numbers = std::vector<double>;
  const auto angle = [limit](double& value) { return real_field(value, {-limit, limit, true, true}); };
  const auto checked_list = [angle](Numbers& given) {
    return then(list_of(given, angle, 0, true), [&given](const Node& node) {
      if (given.size() == 1) given = {0 - given[0], given[0]};
      if (given.empty() || given.size() % 2 != 0 || given.size() > Count || given[0] > given[1] ||
          given.end()[-2] > given.back()) {
        node.fail(std::string("needs a number from 0 up, or [low, high]") +
                  (Count > 2 ? ", or [low, high] along x and along y in one list" : ""));
      }
    });
  };
  return through<Numbers>(
      checked_list, [&ends] { return Numbers(ends.begin(), ends.end()); },
      [&ends](const Numbers& given) { std::ranges::copy(given, ends.begin()); });
}

Field erased_value_field(ErasingSpec& erasing) {
  const Field number = real_field(erasing.value, any_number);
  const Field word = through<std::string>([](std::string& text) { return choice_field(text, {"random"}); },
                                          [] { return std::string("random"); },
                                          [&erasing](const std::string&) { erasing.is_random = true; });
  Field field = single_or_list(word, number);
  field.read = [=](const Node& node) { (parse_real(node.text) ? number : word).read(node); };
  field.write = [=, &erasing] { return (erasing.is_random ? word : number).write(); };
  return field;
}

std::vector<Key> augment_keys(AugmentSpec& step) {
  const Key chance{"p", "the share of images that it changes", real_field(step.p, up_to_one)};
  const Key interpolation{"interpolation", "how moved pixels are sampled",
                          enum_field(step.interpolation, {"nearest", "bilinear"})};
  const Key bins{"num_magnitude_bins", "how many strengths there are",
                 integer_field(step.num_magnitude_bins, {.low = 2})};
  const Key degrees{.name = "degrees",
                    .help = "the angle: up to this each way, or [low, high]",
                    .field = angles_field(step.affine.degrees, 1e6),
                    .required = step.type == AugmentType::random_rotation};
  switch (step.type) {
    case AugmentType::random_crop:
      return {{.name = "padding",
               .help = "pixels added on each side before the crop",
               .field = integer_field(step.padding, not_negative),
               .required = true},
              {"padding_mode", "black, or the image mirrored", enum_field(step.padding_mode, {"constant", "reflect"})}};
    case AugmentType::random_resized_crop:
      return {{"scale", "least and most of the area", interval_field(step.scale, area_share)},
              {"ratio", "least and most width over height", interval_field(step.ratio, positive)}};
    case AugmentType::flip:
    case AugmentType::vertical_flip:
      return {chance, {"alternate", "each image is flipped in every other epoch", boolean_field(step.alternate)}};
    case AugmentType::cutout:
      return {{.name = "size",
               .help = "side of the square that is filled with the mean",
               .field = integer_field(step.size, positive),
               .required = true}};
    case AugmentType::color_jitter:
      return {{"brightness", "the factor is within this of 1", real_field(step.brightness, not_negative)},
              {"contrast", "the factor is within this of 1", real_field(step.contrast, not_negative)},
              {"saturation", "the factor is within this of 1", real_field(step.saturation, not_negative)},
              {"hue", "the most that hues turn, as a share of the circle", real_field(step.hue, {.high = 0.5})}};
    case AugmentType::mixup:
    case AugmentType::cutmix:
      return {{"alpha", "the share is drawn from Beta(alpha, alpha)", real_field(step.alpha, positive)}};
    case AugmentType::random_affine:
      return {
          degrees,
          {"translate", "the longest shift, as shares of [width, height]",
           pair_field(step.affine.translate, up_to_one)},
          {"scale", "least and most magnification", interval_field(step.affine.scale, {.low = 1e-3})},
          {"shear", "in degrees, along x; four numbers also give a range along y", angles_field(step.affine.shear, 90)},
          interpolation};
    case AugmentType::random_rotation:
      return {degrees, interpolation};
    case AugmentType::random_erasing:
      return {chance,
              {"scale", "least and most of the area", interval_field(step.erasing.scale, area_share)},
              {"ratio", "least and most height over width", interval_field(step.erasing.ratio, positive)},
              {"value", "what the model sees there: a number, or random", erased_value_field(step.erasing)}};
    case AugmentType::trivial_augment:
      return {bins, interpolation};
    case AugmentType::rand_augment:
      // Each op may read nine pixels of the one before, so the worst case grows fast.
      return {{"num_ops", "operations on each image", integer_field(step.num_ops, {.low = 1, .high = 4})},
              {"magnitude", "their strength, below num_magnitude_bins", integer_field(step.magnitude, not_negative)},
              bins,
              interpolation};
  }
  return {};
}

}  // namespace

Field augment_field(AugmentSpec& step) {
  const Field type = enum_field(step.type, {"random_crop", "random_resized_crop", "flip", "cutout", "color_jitter",
                                            "mixup", "cutmix", "vertical_flip", "random_affine", "random_rotation",
                                            "random_erasing", "trivial_augment", "rand_augment"});
  return then(tagged_field(type, [&step] { return augment_keys(step); }), [&step](const Node& node) {
    if (step.magnitude >= step.num_magnitude_bins && step.type == AugmentType::rand_augment) {
      node.fail("magnitude must be below num_magnitude_bins, which is " + std::to_string(step.num_magnitude_bins));
    }
    if (step.alternate && step.p != 0.5) node.fail("alternate flips half of the images, so it takes no other p");
  });
}

}  // namespace convoy::config
