#!/usr/bin/env bash
# The shipped models. Their cards, in checkpoints/, give the reasons and the scores.
#
#   scripts/recipe_en_fr.sh CORPORA FOLDER en-fr|en-fr-cho [FIRST_STAGE [LAST_STAGE]]
#
# CORPORA holds wmt14-europarl/, tatoeba/ and newstest/, as data/README.md describes. Each stage
# goes on from FOLDER/MODEL, and ends by replacing it. To go on from a shipped model, copy it there.
# Run the same command again after any interruption. NPROC=2 is fastest on two cores, and the last
# stage of each model is sized for a GPU.
set -euo pipefail
usage="usage: $0 CORPORA FOLDER en-fr|en-fr-cho [FIRST_STAGE [LAST_STAGE]]"
corpora=${1:?$usage} folder=${2:?$usage} name=${3:?$usage} first=${4:-1} last=${5:-99}
scripts=$(dirname "$0") model=$folder/$name

# A stage is its steps, tokens in a batch, learning rate, the share of it in which that falls, and
# any further settings.
large="train.softmax_samples=0 train.device_tokens=64000 train.warmup_steps=50 train.dropout=0.03"
case $name in
    en-fr)
        shape="model.embedding_size=384 model.encoder_size=192
            model.decoder_size=384 model.context_size=384 model.maxout_size=384 model.heads=6"
        preset=attention-small
        stages=("1555 3000 0.0017 0" "4800 4000 0.0017 0" "3042 4000 0.0014 0" "6400 4000 0.001 1"
            "1277 24000 0.0012 0.8 $large")
        ;;
    en-fr-cho)
        shape="model.encoder_size=384 model.decoder_size=512 model.context_size=768
            model.clause_tokens=16"
        preset=cho-small
        stages=("2053 4000 0.001 0" "3838 4000 0.001 0" "3862 4000 0.00064 0"
            "2102 24000 0.0012 0.8 $large")
        ;;
    *) echo "$usage" >&2 && exit 2 ;;
esac

if [[ ! -f $folder/corpus/corpus.json ]]; then
    mkdir -p "$folder"
    python "$scripts/restyle_europarl.py" "$corpora/wmt14-europarl" "$folder/europarl"
    vocabulary=() && [[ -d $model ]] && vocabulary=(--tokenizer "$model")
    nmt-gru prepare --data "$folder/europarl" --data "$corpora/tatoeba/train.en-fr.tsv.gz" \
        --weight 1 --weight 3 --valid "$corpora/newstest/newstest2013" \
        --valid "$corpora/tatoeba/val.en-fr.tsv" --src en --tgt fr --out "$folder/corpus" \
        "${vocabulary[@]}"
fi

for ((stage = first; stage <= last && stage <= ${#stages[@]}; stage++)); do
    read -r steps batch rate decay further <<< "${stages[stage - 1]}"
    options=(--init-from "$model") && ((stage == 1)) && options=()
    for setting in $shape train.batch_tokens="$batch" train.learning_rate="$rate" \
        train.decay="$decay" train.weight_decay=0.1 train.softmax_samples=1500 \
        train.valid_every=1000000 $further; do
        options+=(--set "$setting")
    done
    nmt-gru train --data "$folder/corpus" --src en --tgt fr --preset $preset \
        --nproc "${NPROC:-1}" --steps "$steps" "${options[@]}" --out "$model-$stage"
    python "$scripts/ship_model.py" "$model-$stage/last" "$model"
done
