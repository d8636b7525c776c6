#!/usr/bin/env bash
# usage: sbatch [SBATCH_OPTION...] train.sbatch CONVOY CONFIG [TRAIN_OPTION...]
# Trains with one rank for each GPU. Two minutes before the time limit it saves and goes back into the queue, until the
# run is finished. Every node must see the program, the data and the run folder.
#SBATCH --job-name=convoy
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR2@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
stopped_with_checkpoint=75

# Some versions of srun do not inherit --cpus-per-task.
srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" "$1" train "${@:2}"
status=$?
if ((status == stopped_with_checkpoint)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit $status
