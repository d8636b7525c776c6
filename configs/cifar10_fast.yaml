# CIFAR-10 in about a second on a large GPU. Unpack cifar-10-binary.tar.gz (not the Python version) in data/ at the
# project's root. docs/recipes.md explains the options, whose method comes from Keller Jordan's airbench.
seed: 1
data:
  format: cifar10
  train: {path: ../data/cifar-10-batches-bin/data_batch_*.bin}
  val: {path: ../data/cifar-10-batches-bin/test_batch.bin}
  normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.2470, 0.2435, 0.2616]}
  augment:
    - random_crop: {padding: 1, padding_mode: reflect}
    - flip: {alternate: true}
  test_flips: horizontal

x-first: &first {conv: {filters: 64, kernel: 3, padding: 1, bias: false, init: dirac}}
x-second: &second {conv: {filters: 256, kernel: 3, padding: 1, bias: false, init: dirac}}
x-third: &third {conv: {filters: 384, kernel: 3, padding: 1, bias: false, init: dirac}}
x-pool: &pool {max_pool: {size: 2}}
x-norm: &norm {batch_norm: {scale: false, momentum: 0.4}}   # so short a run needs statistics that keep up
model:
  layers: [
    {whiten: {kernel: 2, bias: false, activation: gelu}},
    *first, *pool, *norm, gelu, *first, *norm, gelu,
    *second, *pool, *norm, gelu, *second, *norm, gelu,
    *third, *pool, *norm, gelu, *third, *norm, gelu,
    {max_pool: {size: 3}}, flatten, {scale: {by: 0.11}},
    {dense: {units: 10, bias: false, init: xavier_uniform, name: head}}]

loss: {cross_entropy: {label_smoothing: 0.3}}
optimizer:
  type: muon
  lr: 0.21
  momentum: 0.6
  ns_steps: 3
  renormalize: true
  groups:
    - {match: [head], type: sgd, lr: 1, momentum: 0.85, nesterov: true, weight_decay: 2.5e-3}
    - {match: ["*.bias"], type: sgd, lr: 66, momentum: 0.85, nesterov: true, weight_decay: 3.8e-5}
schedule: linear
train: {epochs: 8, batch_size: 1250}
