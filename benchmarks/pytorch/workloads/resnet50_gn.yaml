data: {format: synthetic, shape: [3, 224, 224], classes: 1000}
model:
  layers:
    - conv: {filters: 64, kernel: 7, stride: 2, padding: 3, bias: false}
    - &norm {group_norm: {groups: 32}}
    - relu
    - max_pool: {size: 3, stride: 2, padding: 1}
    - residual:
        body: &body
          - conv: {filters: 64, kernel: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 64, kernel: 3, padding: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 256, kernel: 1, bias: false}
          - *norm
        shortcut: [{conv: {filters: 256, kernel: 1, bias: false}}, *norm]
    - relu
    - &stage1 {residual: {body: *body}}
    - relu
    - *stage1
    - relu
    - residual:
        body:
          - conv: {filters: 128, kernel: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 128, kernel: 3, stride: 2, padding: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 512, kernel: 1, bias: false}
          - *norm
        shortcut: [{conv: {filters: 512, kernel: 1, stride: 2, bias: false}}, *norm]
    - relu
    - &stage2
      residual:
        body:
          - conv: {filters: 128, kernel: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 128, kernel: 3, padding: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 512, kernel: 1, bias: false}
          - *norm
    - relu
    - *stage2
    - relu
    - *stage2
    - relu
    - residual:
        body:
          - conv: {filters: 256, kernel: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 256, kernel: 3, stride: 2, padding: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 1024, kernel: 1, bias: false}
          - *norm
        shortcut: [{conv: {filters: 1024, kernel: 1, stride: 2, bias: false}}, *norm]
    - relu
    - &stage3
      residual:
        body:
          - conv: {filters: 256, kernel: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 256, kernel: 3, padding: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 1024, kernel: 1, bias: false}
          - *norm
    - relu
    - *stage3
    - relu
    - *stage3
    - relu
    - *stage3
    - relu
    - *stage3
    - relu
    - residual:
        body:
          - conv: {filters: 512, kernel: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 512, kernel: 3, stride: 2, padding: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 2048, kernel: 1, bias: false}
          - *norm
        shortcut: [{conv: {filters: 2048, kernel: 1, stride: 2, bias: false}}, *norm]
    - relu
    - &stage4
      residual:
        body:
          - conv: {filters: 512, kernel: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 512, kernel: 3, padding: 1, bias: false}
          - *norm
          - relu
          - conv: {filters: 2048, kernel: 1, bias: false}
          - *norm
    - relu
    - *stage4
    - relu
    - global_avg_pool
    - dense: {units: 1000}
optimizer: {type: sgd, lr: 0.01, momentum: 0.9, weight_decay: 5.0e-4}
train: {epochs: 1, batch_size: 256}
