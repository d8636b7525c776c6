#include "core/plan/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/base/text.hpp"

namespace convoy::plan {
namespace {

using config::ConvAlgorithm;

// The layer's wish, then the target's.
std::array<ConvAlgorithm, 2> requested_algorithms(const backends::Site& site) {
  const ir::ConvShape* shape = ir::conv_shape_of(site.ops.front());
  if (shape == nullptr) return {ConvAlgorithm::automatic, ConvAlgorithm::automatic};
  return {shape->algorithm, site.target.conv_algorithm};
}

backends::Site leading(const backends::Site& site, size_t count) {
  return {site.graph, site.target, site.ops.first(count), site.start, site.read_until};
}

// A row counts only while its variant still covers the site and still offers its tuning.
std::optional<Choice> tabled_choice(const backends::Sites& sites, const backends::OpRange& reach,
                                    const std::vector<Cover>& covers,
                                    const std::vector<backends::TuningTable>& tables) {
  if (std::all_of(tables.begin(), tables.end(), [](const auto& table) { return table.rows.empty(); })) return {};
  const std::string key = tuning_key(sites.at(reach), covers);
  for (const backends::TuningTable& table : tables) {
    const auto row = table.rows.find(key);
    if (row == table.rows.end()) continue;
    for (const Cover& cover : covers) {
      if (cover.variant->name != row->second.variant) continue;
      const backends::OpRange range{reach.prepare, reach.first, cover.count};
      const std::vector<backends::Tuning> valid = tunings_of(*cover.variant, sites.at(range));
      if (std::find(valid.begin(), valid.end(), row->second.tuning) == valid.end()) continue;
      return Choice{range, cover.variant, row->second.tuning};
    }
  }
  return {};
}

}  // namespace

std::vector<const backends::Variant*> variants_for(const backends::Target& target) {
  const bool portable = target.kernels == config::KernelSet::portable;
  std::vector<const backends::Variant*> variants;
  for (const auto family :
       {backends::streaming_variants(), portable ? std::span<const backends::Variant>{} : backends::matrix_variants(),
        backends::cpu_variants(), backends::portable_variants()}) {
    for (const backends::Variant& variant : family) variants.push_back(&variant);
  }
  return variants;
}

std::vector<Cover> covers_of(const backends::Site& site, const SelectionRules& rules) {
  std::vector<Cover> covers;
  for (const backends::Variant* variant : rules.variants) {
    if (const size_t count = variant->covers(site); count > 0) covers.push_back({variant, count});
  }
  covers.push_back({&backends::plain_variant(site.ops.front()), 1});
  for (const ConvAlgorithm wish : requested_algorithms(site)) {
    const auto differs = [&](const Cover& cover) { return cover.variant->algorithm != wish; };
    if (wish == ConvAlgorithm::automatic || std::all_of(covers.begin(), covers.end(), differs)) continue;
    std::erase_if(covers, differs);
    break;
  }
  std::stable_partition(covers.begin(), covers.end(), [&](const Cover& cover) {
    return cover.variant->favoured == nullptr || cover.variant->favoured(site);
  });
  return covers;
}

std::vector<backends::Tuning> tunings_of(const backends::Variant& variant, const backends::Site& covered) {
  std::vector<backends::Tuning> tunings;
  if (variant.tunings != nullptr) tunings = variant.tunings(covered);
  if (tunings.empty()) tunings.emplace_back();
  return tunings;
}

std::string tuning_key(const backends::Site& site, const std::vector<Cover>& covers) {
  size_t longest = 1;
  for (const Cover& cover : covers) longest = std::max(longest, cover.count);
  // Both 16-bit types take the same time, so they share their rows.
  const base::DType type = site.graph.storage_type;
  std::string key = base::name_of(base::has_16_bits(type) ? base::DType::bf16 : type);
  if (site.target.kernels == config::KernelSet::portable) key += " portable";
  constexpr const char* algorithms[] = {"", " direct", " im2col", " implicit_gemm", " winograd"};
  for (const ConvAlgorithm wish : requested_algorithms(site)) key += algorithms[static_cast<int>(wish)];
  return key + " " + describe(leading(site, longest));
}

Choice choose(const backends::Sites& sites, const backends::OpRange& whole_reach, const SelectionRules& rules) {
  const backends::OpRange reach{whole_reach.prepare, whole_reach.first, rules.fuse ? whole_reach.count : 1};
  const backends::Site site = sites.at(reach);
  const std::vector<Cover> covers = covers_of(site, rules);
  const std::optional<Choice> tabled = tabled_choice(sites, reach, covers, rules.tables);
  Choice choice = tabled.value_or(Choice{{reach.prepare, reach.first, covers[0].count}, covers[0].variant});
  const backends::Site covered = sites.at(choice.range);
  if (!tabled) choice.tuning = tunings_of(*choice.variant, covered).front();
  choice.recipe = choice.variant->build(covered, choice.tuning);
  return choice;
}

Selection select_range(const backends::Sites& sites, const backends::OpRange& reach, const SelectionRules& rules) {
  Selection selection;
  for (size_t first = reach.first; first < reach.end(); first = selection.back().range.end()) {
    selection.push_back(choose(sites, {reach.prepare, first, reach.end() - first}, rules));
  }
  return selection;
}

Selection select(const backends::Sites& sites, const SelectionRules& rules) {
  Selection selection;
  for (const bool prepare : {true, false}) {
    const size_t size = (prepare ? sites.graph().prepare : sites.graph().ops).size();
    for (size_t first = 0; first < size; first = selection.back().range.end()) {
      const backends::OpRange reach = sites.reach_from(prepare, first);
      if (reach.count == 0) selection.push_back({.range = {prepare, first, 1}});
      for (Choice& choice : select_range(sites, reach, rules)) selection.push_back(std::move(choice));
    }
  }
  return selection;
}

std::string describe(const ir::Graph& graph, const Selection& selection) {
  std::string text;
  for (const Choice& choice : selection) {
    const std::span<const ir::Op> covered = backends::ops_in(graph, choice.range);
    std::vector<std::string> names;
    for (const ir::Op& op : covered) names.push_back(describe(op));
    text += fmt::format("{}: {}", covered.front().layer, base::join(names, " | "));
    if (choice.variant != nullptr) text += fmt::format(" => {}", choice.variant->name);
    text += (choice.tuning.empty() ? "" : " ") + backends::describe(choice.tuning) + "\n";
  }
  return text;
}

}  // namespace convoy::plan
