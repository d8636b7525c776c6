import json

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

CONFIG = """
data: {format: synthetic, shape: [1, 4, 4], classes: 3, samples: 32, val_split: 0.25}
model: {layers: [flatten, {dense: {units: 3}}]}
schedule: cosine
train: {epochs: 50, batch_size: 9, log_every: 1}
"""


def test_tensorboard_reads_each_value_of_a_resumed_run_once(convoy, tmp_path):
    (tmp_path / "tiny.yaml").write_text(CONFIG)
    run = tmp_path / "runs/tiny"
    convoy("train", "tiny.yaml", "--set", "train.stop_after_steps=8", status=75)
    # Without its newest checkpoint the run logs some steps again.
    max((run / "checkpoints").glob("step-*")).unlink()
    convoy("train", "tiny.yaml")

    events = EventAccumulator(str(run), purge_orphaned_data=False).Reload()
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert [event.step for event in events.Scalars("step/loss")] == list(range(1, 151))
    for tag in ["step/loss", "step/lr", "epoch/train_loss", "epoch/val_loss", "epoch/val_accuracy"]:
        kind, field = tag.split("/")
        logged = [(row["step"], pytest.approx(row[field])) for row in rows if row["kind"] == kind]
        assert [(event.step, event.value) for event in events.Scalars(tag)] == logged
