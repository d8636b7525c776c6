#pragma once

// An experiment as text by dotted key, and what follows from comparing two.

#include "core/config/keys.hpp"

namespace convoy::config {

// Defaults are included, and keys that are unset are absent. Saved runs hold these texts, so their form never changes.
Settings settings_of(Experiment experiment, const LayerCatalog& catalog);

// Those that the ranks of a job must agree on.
Settings shared_settings(const Experiment& experiment, const LayerCatalog& catalog);

// Of a key of settings_of.
Role role_of(std::string_view key);

// What run.json and each checkpoint say of their run.
struct RunRecord {
  Settings asked;      // with paths replaced by hashes of their content
  Settings settled;    // what the trainer chose for the keys that may be left to it
  std::string ending;  // why the last start stopped short, if it could say
};

struct SettingChange {
  std::string key, before, after;

  bool may_resume() const;
  std::string describe() const;
};

// How `now`, which is made from `experiment` as `record.asked` was, differs from the record. Giving the value that the
// trainer chose is no change. A key that the record lacks had its default, so adding a key orphans no saved run.
std::vector<SettingChange> find_changes(const RunRecord& record, const Settings& now, const Experiment& experiment,
                                        const LayerCatalog& catalog);

}  // namespace convoy::config
