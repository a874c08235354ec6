#!/usr/bin/env bash
# WMT14 English-French at full size. docs/scale.md says what it costs.
#
#   scripts/recipe_wmt14.sh FOLDER cho-paper|cho-large GPUS [OPTION OF nmt-gru train]...
#
# Run it again after any interruption: each stage goes on from where it stopped.
# DATA names another corpus, such as a local copy.
set -euo pipefail
usage="usage: $0 FOLDER cho-paper|cho-large GPUS"
folder=${1:?$usage} preset=${2:?$usage} gpus=${3:?$usage}
shift 3
data=${DATA:-wmt/wmt14}

case $preset in
    cho-paper) vocabulary=15000 epochs=1 ;;
    cho-large) vocabulary=16000 epochs=5 ;;
    *) echo "$usage" >&2 && exit 2 ;;
esac
corpus=$folder/corpus-$vocabulary

if [[ ! -f $corpus/corpus.json ]]; then
    nmt-gru prepare --data "$data" --src en --tgt fr --vocab-size $vocabulary --out "$corpus"
fi
nmt-gru train --data "$corpus" --src en --tgt fr --preset "$preset" --nproc "$gpus" \
    --epochs "${EPOCHS:-$epochs}" --out "$folder/$preset" "$@"
nmt-gru evaluate -m "$folder/$preset" --data "$data"
