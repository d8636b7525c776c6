# ResNet-9 on Fashion-MNIST, for a GPU. The files come from the Debian and Ubuntu package dataset-fashion-mnist.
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
  augment:
    - random_crop: {padding: 2}
    - flip
model: {preset: resnet9}
loss: {cross_entropy: {label_smoothing: 0.1}}
optimizer: {type: sgd, lr: 0.2, momentum: 0.9, nesterov: true, weight_decay: 5.0e-4}
schedule: {type: cosine, warmup_epochs: 2}
train: {epochs: 12, batch_size: 512}
