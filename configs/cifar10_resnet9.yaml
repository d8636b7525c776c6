# ResNet-9 on CIFAR-10, for a GPU. Unpack cifar-10-binary.tar.gz (not the Python version) in data/ at the project's root.
seed: 1
data:
  format: cifar10
  train: {path: ../data/cifar-10-batches-bin/data_batch_*.bin}
  val: {path: ../data/cifar-10-batches-bin/test_batch.bin}
  normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.2470, 0.2435, 0.2616]}
  augment:
    - random_crop: {padding: 4}
    - flip
    - cutout: {size: 8}
model: {preset: resnet9}
loss: {cross_entropy: {label_smoothing: 0.1}}
optimizer: {type: sgd, lr: 0.2, momentum: 0.9, nesterov: true, weight_decay: 5.0e-4}
schedule: {type: cosine, warmup_epochs: 3}
train: {epochs: 30, batch_size: 512}
