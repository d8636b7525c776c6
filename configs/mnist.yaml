# A small CNN on MNIST. Put the four files, gzipped as they are published, in data/mnist at the project's root.
seed: 1
data:
  format: idx
  train: {images: ../data/mnist/train-images-idx3-ubyte.gz, labels: ../data/mnist/train-labels-idx1-ubyte.gz}
  val: {images: ../data/mnist/t10k-images-idx3-ubyte.gz, labels: ../data/mnist/t10k-labels-idx1-ubyte.gz}
  normalize: {mean: [0.1307], std: [0.3081]}
model:
  layers:
    - conv: {filters: 32, kernel: 3, padding: same, activation: relu}
    - max_pool: {size: 2}
    - conv: {filters: 64, kernel: 3, padding: same, activation: relu}
    - max_pool: {size: 2}
    - flatten
    - dense: {units: 128, activation: relu}
    - dense: {units: 10}
optimizer: {type: sgd, lr: 0.05, momentum: 0.9, nesterov: true, weight_decay: 5.0e-4}
schedule: {type: cosine, warmup_epochs: 0.2}
train: {epochs: 2, batch_size: 128}
