// Trains one model on all ranks of an MPI job: mpirun -np 2 ./across_ranks

#include <convoy/convoy.hpp>
#include <convoy/mpi.hpp>
#include <iostream>

#include "bars.hpp"

using namespace convoy;

void train(int rank) {
  // Every rank gives the same samples, and works on its share of each batch.
  const int count = 160;
  const Bars bars(count);
  const Tensor images({count, 1, 28, 28}, bars.pixels), labels({count}, bars.classes);

  Sequential model({.seed = 1, .ranks = mpi_ranks(MPI_COMM_WORLD)});
  model.add(Conv2D(16, 4, {.activation = "relu", .stride = 4}));
  model.add(Flatten());
  model.add(Dense(10));
  model.compile(Sgd{.lr = 0.05, .momentum = 0.9});

  const auto show = [rank](const EpochReport& report) {
    if (rank == 0) std::cout << "epoch " << report.epoch << ": accuracy " << *report.validation->accuracy << '\n';
  };
  model.fit(images, labels, {.epochs = 10, .validation = {images, labels}, .on_epoch = show});
  if (rank == 0) model.save("model.safetensors");
}

int main(int argc, char** argv) {
  int thread_level = 0, rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &thread_level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    train(rank);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
