#!/bin/sh
# Usage: sbatch --array=0-7 --gpus=1 array.sbatch PLAN RESULTS [MEASURE OPTIONS...]
# Each task measures its share of PLAN into RESULTS/TASK. Submit it again to resume.
#SBATCH --job-name=perfgen
#SBATCH --requeue
plan=$1 results=$2
shift 2
exec "${PERFGEN_WORKER:-perfgen-worker}" measure "$plan" -o "$results/$SLURM_ARRAY_TASK_ID" "$@"
