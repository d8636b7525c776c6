# Fine-tunes an ONNX export of facebook/dinov2-small on your own class folders. PyTorch makes the file:
#   python3 benchmarks/accuracy/dinov2.py --export data/dinov2.onnx
seed: 1
data:
  format: folder
  train: {path: ../data/photos/train}
  val: {path: ../data/photos/val}
  shape: [3, 224, 224]
  normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  augment: [flip]
model: {onnx: ../data/dinov2.onnx}
optimizer:
  type: adamw
  lr: 5.0e-6
  weight_decay: 0.01
  groups: [{match: ["*classifier.*"], lr: 1.0e-3}]
schedule: {type: cosine, warmup_epochs: 0.5}
train: {epochs: 2, batch_size: 64}
