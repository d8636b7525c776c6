#pragma once

// Which devices a rank takes, as functions of plain values.

#include <string>
#include <vector>

#include "core/config/experiment.hpp"
#include "core/runtime/discovery.hpp"

namespace convoy::parallel {

// Equal on all ranks of a host for one piece of hardware.
std::string hardware_key(const runtime::FoundDevice& device);

// The devices that the spec allows this rank, with each GPU once. Unless they are listed, it passes over GPUs with an
// outdated driver, and over integrated ones beside a discrete one. Throws base::InputError if there is none.
std::vector<runtime::FoundDevice> eligible_devices(const std::vector<runtime::FoundDevice>& found,
                                                   const config::ParallelSpec& spec);

bool needs_own_contexts(const std::vector<runtime::FoundDevice>& devices, config::ContextSharing sharing);

uint64_t usable_bytes(const runtime::FoundDevice& device);

struct Claim {
  std::string host;
  std::vector<std::string> keys;
  bool wants_all = false;  // else they are GPUs to be shared out
};

// Narrows each claim to what its rank takes. No GPU is shared while another that its user could take is idle, and
// each rank gets at least `least` of those it sees.
std::vector<Claim> share_out(std::vector<Claim> claims, size_t least);

}  // namespace convoy::parallel
