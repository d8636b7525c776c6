#pragma once

// The whole API but convoy/mpi.hpp and convoy/functional.hpp. Bad arguments, data and files throw
// std::invalid_argument, and failures while running throw std::runtime_error.

#include "convoy/custom_layer.hpp"
#include "convoy/dataset.hpp"
#include "convoy/device.hpp"
#include "convoy/image_source.hpp"
#include "convoy/layers.hpp"
#include "convoy/options.hpp"
#include "convoy/reports.hpp"
#include "convoy/sequential.hpp"
#include "convoy/tensor.hpp"
