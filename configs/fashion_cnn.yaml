# A small CNN on Fashion-MNIST. The files come from the Debian and Ubuntu package dataset-fashion-mnist.
seed: 1
data:
  format: idx
  train:
    images: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  val:
    images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
  normalize: {mean: [0.286], std: [0.353]}
model:
  layers:
    - conv: {filters: 32, kernel: 3, padding: same, activation: relu}
    - max_pool: {size: 2}
    - conv: {filters: 64, kernel: 3, padding: same, activation: relu}
    - max_pool: {size: 2}
    - flatten
    - dense: {units: 128, activation: relu}
    - dense: {units: 10}
loss: cross_entropy
optimizer: {type: sgd, lr: 0.05, momentum: 0.9, nesterov: true, weight_decay: 5.0e-4}
schedule: {type: cosine, warmup_epochs: 0.2}
train: {epochs: 2, batch_size: 128}
