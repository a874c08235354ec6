#!/usr/bin/env bash
# The best models on Multi30k en-de, from its 29,000 pairs alone. docs/results.md has their scores.
#
#   scripts/recipe_multi30k.sh MULTI30K FOLDER attention|cho [OPTION OF nmt-gru train]...
#
# Run it again after any interruption: each stage goes on from where it stopped.
set -euo pipefail
usage="usage: $0 MULTI30K FOLDER attention|cho"
data=${1:?$usage} folder=${2:?$usage} model=${3:?$usage}
shift 3
options=("$@") scripts=$(dirname "$0")

train() {
    nmt-gru train --data "$data/train" --valid "$data/val" --src en --tgt de "$@" "${options[@]}"
}

trap 'jobs -p | xargs -r -n 1 pkill -P' EXIT  # a stage in the background saves and stops too

case $model in
    attention)
        train --preset attention-small --epochs 12 --out "$folder/attention"
        ;;
    cho)
        # 29,000 pairs are too few to learn to pack a sentence into one vector. So the model goes
        # on with spliced captions, which a model with attention translates (Kim and Rush 2016).
        train --preset cho-small --epochs 8 --threads 1 --out "$folder/cho-start" &
        train --preset attention-small --epochs 3 --threads 1 --out "$folder/teacher"
        if [[ ! -f $folder/spliced.de ]]; then
            python "$scripts/tools/splice_sentences.py" "$data"/train.en* 150000 > "$folder/spliced.en"
            nmt-gru translate -m "$folder/teacher" --beam 1 --no-split --threads 1 \
                -i "$folder/spliced.en" -o "$folder/spliced.de"
        fi
        wait $!
        train --data "$folder/spliced" --init-from "$folder/cho-start" --epochs 1 \
            --set train.learning_rate=0.002 --set train.weight_decay=0.15 \
            --set train.softmax_samples=1200 --out "$folder/cho"
        ;;
    *) echo "$usage" >&2 && exit 2 ;;
esac

nmt-gru evaluate -m "$folder/$model" --data "$data/test2016" --save "$folder/output"
python "$scripts/benchmarks/score_tokenized.py" "$folder/output/1-$model.de" "$data/test2016.de" de
