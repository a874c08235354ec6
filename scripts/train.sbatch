#!/usr/bin/env bash
# Train on several nodes under Slurm, going back into the queue whenever time runs out.
# Submit it from the project's folder, with the options of `nmt-gru train`:
#
#   sbatch scripts/train.sbatch --data CORPUS --src en --tgt fr --preset cho-large --out RUN
#
#SBATCH --job-name=nmt-gru
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# Slurm warns this shell alone. SIGTERM goes to the job's steps, and each rank saves and exits.
out_of_time=
trap 'out_of_time=yes; scancel --signal=TERM "$SLURM_JOB_ID"' USR1

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
# torchrun would kill a rank that is still saving after 30 seconds.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-150}
# Slurm 22.05 to 23.11 does not pass the job's --cpus-per-task on to srun.
srun --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" \
    torchrun --nnodes "$SLURM_NNODES" --nproc-per-node "${SLURM_GPUS_ON_NODE:-1}" \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$first_node:${PORT:-29400}" \
    scripts/train.py "$@" &
wait $!
status=$?

if [[ $out_of_time ]]; then
    wait # the signal ended the first wait, and the ranks are still saving
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
