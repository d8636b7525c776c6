# ResNet-50 in batches of 8,192, for up to 64 devices. LARS sizes each filter bank's step by its norm, which allows a
# rate that plain SGD would diverge at. Its accuracy has not been measured with Convoy.
extends: imagenet_resnet50.yaml
loss: {cross_entropy: {label_smoothing: 0.1}}
optimizer: {type: lars, lr: 10, trust_coefficient: 0.001, decay_norm_and_bias: false}
schedule: {type: cosine, warmup_epochs: 10}
train: {batch_size: 8192, micro_batch: 128}
