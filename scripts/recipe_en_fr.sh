#!/usr/bin/env bash
# The shipped models. Their cards, in checkpoints/, give the reasons and the scores.
#
#   scripts/recipe_en_fr.sh CORPORA FOLDER en-fr|fr-en|en-fr-cho [FIRST_STAGE [LAST_STAGE]]
#
# data/README.md says what CORPORA holds. Each stage goes on from FOLDER/MODEL, and ends by replacing
# it. To go on from a shipped model, copy it there and name the next stage. Run the same command
# again after any interruption. A GPU is used if there is one; on two cores, set NPROC=2.
# The models learn from each other, in FOLDER. The order is en-fr 1 10, fr-en 1 1, en-fr 11 11,
# and then the rest of each.
# WORDS is a list of French words, by default that of Debian's wfrench. The t5 teachers need the
# extra `distill`; TEACH=0 does without them, at little cost.
set -euo pipefail
usage="usage: $0 CORPORA FOLDER en-fr|fr-en|en-fr-cho [FIRST_STAGE [LAST_STAGE]]"
corpora=${1:?$usage} folder=${2:?$usage} name=${3:?$usage} first=${4:-1} last=${5:-99}
scripts=$(dirname "$0") model=$folder/$name text=$folder/text src=en tgt=fr style=() like=()

# A mix is its vocabulary's size, and how often an epoch shows each group of en_fr/mix.py.
mix_parliament="8000 parliament=1 tatoeba=3"
mix_broad="16000 everyday=3 modern=1.6 technical=0.6 novels=0.25 tatoeba=1 dictionary=0.8 taught=2.2
    distilled=1.8 europarl=0.6"
mix_best="16000 labels=4 everyday=4 modern=1.5 technical=0.3 novels=0.08 tatoeba=1 dictionary=0.7
    taught=2 distilled=1.3 europarl=0.45"
mix_back="16000 labels=3 everyday=4 modern=1.3 technical=0.3 novels=0.05 tatoeba=0.7 dictionary=0.4
    taught=2 back=1.3 europarl=0.3"
mix_even="16000 labels=3 everyday=3.5 modern=1.5 technical=0.4 novels=0.1 tatoeba=1 dictionary=0.5
    taught=2 europarl=0.6"
mix_polish="16000 everyday=2 modern=0.5 labels=0.4 taught=0.3"
mix_short="16000 own=2 clauses=2 taught=1.5 everyday=1.5 modern=0.5 tatoeba=0.6 labels=0.5
    europarl=0.2"
mix_whole="16000 own=3 clauses=0.8 taught=2 everyday=1.5 modern=0.4 tatoeba=0.4 labels=0.3
    europarl=0.4"
mix_more="16000 more=2 own=0.7 clauses=0.8 taught=2 everyday=1.5 modern=0.4 tatoeba=0.4 labels=0.3
    europarl=0.4"
mix_reverse_more="16000 labels=2 everyday=3.5 modern=1.3 technical=0.3 novels=0.05 tatoeba=0.8
    dictionary=0.5 taught=1.3 more=0.9 europarl=0.35"
mix_reverse_back="16000 labels=2 everyday=3.5 modern=1.3 technical=0.3 novels=0.05 tatoeba=0.8
    dictionary=0.5 taught=1.3 back=1 europarl=0.35"
mix_reverse="16000 labels=2 everyday=2.5 modern=1.3 technical=0.3 novels=0.12 tatoeba=1
    dictionary=0.8 taught=1.6 distilled=1.5 europarl=0.6"
# For tools/minimum_risk.py, a mix says how many pairs of each group are read.
mix_sample="16000 everyday=13000 modern=6000 taught=6000 europarl=3000"
mix_plain="16000 everyday=19000 modern=3000"

# A stage is its mix, its steps, the tokens in a batch, its learning rate, the share of it in which
# that falls, and any further settings. One of minimum risk training is `risk`, its mix and its seed.
# After `mean=S`, a stage ends in a mean of its first and last weights, of which S is the last's share.
large="train.softmax_samples=0 train.device_tokens=64000 train.warmup_steps=50 train.dropout=0.03"
wide="train.softmax_samples=2000 train.variation=0.7 train.warmup_steps=40"
case $name in
    en-fr)
        shape="model.embedding_size=384 model.encoder_size=192
            model.decoder_size=384 model.context_size=384 model.maxout_size=384 model.heads=6"
        preset=attention-small
        stages=(
            "parliament 1555 3000 0.0017 0" "parliament 4800 4000 0.0017 0"
            "parliament 3042 4000 0.0014 0" "parliament 6400 4000 0.001 1"
            "parliament 1277 24000 0.0012 0.8 $large"
            "broad 295 2000 0.0007 0.6 $wide train.dropout=0"
            "broad 1366 3000 0.0011 0 $wide train.dropout=0.03"
            "broad 1931 5000 0.0009 0 $wide train.dropout=0.04"
            "best 2122 5000 0.0008 1 $wide train.dropout=0.05"
            "best 3141 6000 0.0008 0.75 $wide train.dropout=0.07"
            "mean=0.5 back 1549 6000 0.0007 0.8 $wide train.dropout=0.06"
            "mean=0.5 even 2247 8000 0.0009 0.8 $wide train.dropout=0.1"
            "mean=0.5 polish 226 4000 0.00025 1 $wide train.dropout=0.1 train.warmup_steps=10"
            "risk sample 1" "mean=0.5 risk sample 2" "mean=0.25 risk plain 3"
        )
        ;;
    fr-en)
        shape="" preset=attention-small text=$folder/text-fr src=fr tgt=en style=(--into-english)
        stages=(
            "reverse 3909 4000 0.0011 0.7 $wide train.dropout=0.03"
            "mean=0.5 reverse_back 1179 5000 0.0008 0.8 $wide train.dropout=0.03"
            "risk sample 1"
            "mean=0.5 reverse_back 2044 5000 0.0008 0.8 $wide train.dropout=0.05"
            "reverse_back 3900 6000 0.0009 0.8 $wide train.dropout=0.06 train.seed=2"
            "mean=0.6 reverse_more 3977 6000 0.0009 0.8 $wide train.dropout=0.06 train.seed=3"
        )
        [[ -d $model ]] || cp -r "$folder/en-fr" "$model"
        ;;
    en-fr-cho)
        shape="model.encoder_size=384 model.decoder_size=512 model.context_size=768
            model.clause_tokens=12"
        preset=cho-small like=(--like "$folder/en-fr")
        stages=(
            "parliament 2053 4000 0.001 0" "parliament 3838 4000 0.001 0"
            "parliament 3862 4000 0.00064 0" "parliament 2102 24000 0.0012 0.8 $large"
            "short 1032 3000 0.001 0 $wide train.variation=0.9 train.dropout=0"
            "whole 3135 4000 0.001 0.75 $wide train.variation=0.9 train.dropout=0.02"
            "risk sample 1"
            "mean=0.7 whole 3776 4000 0.0008 0.8 $wide train.variation=0.9 train.dropout=0.02"
            "whole 7303 5000 0.0009 0.8 $wide train.variation=0.9 train.dropout=0.02 train.seed=2"
            "more 7306 5000 0.0009 0.8 $wide train.variation=0.9 train.dropout=0.02 train.seed=3"
        )
        ;;
    *) echo "$usage" >&2 && exit 2 ;;
esac

# english CONDITION: the lines of untaught English that meet an awk test.
english() { xzcat "$corpora/monolingual/untaught.tsv.xz" | awk -F'\t' "NR > 1 && $1 { print \$1 }"; }

# teach TEACHER LINES CONDITION: pairs from the first of those lines.
# For fr-en, they are back-translations.
teach() {
    local file=$text/${1##*/}
    english "($3) && ++taken <= $2" > "$file.txt"
    nmt-gru distill --teacher "$1" -i "$file.txt" --src en --tgt fr -o "$file.jsonl"
    taught+=(--distilled "$file.jsonl")
}

# ours GROUP MODEL SRC TGT LINES: pairs from one of our models, which translates the first lines of
# standard input. With --back, `distill` keeps the translations that their teacher doubts.
ours() {
    awk -v most="$5" 'NR <= most' > "$text/$1.txt"
    nmt-gru distill --teacher "$folder/$2" -i "$text/$1.txt" --src "$4" --tgt "$3" --back \
        -o "$text/$1.jsonl"
}

# write_text MIX: write the groups that are still missing, and set `size` and `groups`.
write_text() {
    local mix=mix_$1 missing=() taught=()
    read -r -d '' size groups <<< "${!mix}" || true
    mkdir -p "$text"
    if [[ ${TEACH:-1} == 0 ]]; then groups=$(sed 's/distilled=[0-9.]*//' <<< "$groups"); fi
    for group in $groups; do
        [[ -f $text/${group%=*}.fr ]] || missing+=(--only "${group%=*}")
    done
    if [[ ${missing[*]:-} == *distilled* ]]; then
        local news='$2 == "wikipedia-current-events" || $2 == "wikinews"'
        teach google-t5/t5-small 36864 "$news"
        teach google-t5/t5-base 2560 \
            "!($news) && \$2 !~ /plos|common-voice/ && split(\$1, words, \" \") <= 25"
        if [[ $name == fr-en ]]; then teach "$folder/en-fr" 57000 "NR % 4 == 0"; fi
    fi
    for group in own back more clauses; do
        [[ " ${missing[*]:-} " == *" $group "* ]] || continue
        case $group/$src in
            own/en | back/fr) english "(NR - 1) % 5 < 3" | ours $group en-fr en fr 180000 ;;
            more/*) english "((NR - 1) % 5 >= 3 || ++seen > 180000)" | ours more en-fr en fr 300000 ;;
            back/en) xzcat "$corpora"/monolingual/*.fr.xz | shuf | ours back fr-en fr en 160000 ;;
            clauses/en)
                english "(NR - 1) % 5 >= 3" > "$text/uncut.txt"
                python "$scripts/en_fr/clauses.py" "$folder/en-fr" "$text/uncut.txt" | shuf |
                    ours clauses en-fr en fr 300000
                ;;
        esac
        taught+=("--$group" "$text/$group.jsonl")
    done
    if [[ ${missing[*]:-} ]]; then
        python "$scripts/en_fr/mix.py" "$corpora" "$text" "${missing[@]}" ${taught[@]+"${taught[@]}"} \
            ${style[@]+"${style[@]}"} --word-list "${WORDS:-/usr/share/dict/french}"
    fi
}

# prepare MIX: make its groups a corpus in FOLDER/MIX.
prepare() {
    write_text "$1"
    local data=() vocabulary=(--vocab-size "$size")
    for group in $groups; do data+=(--data "$text/${group%=*}" --weight "${group#*=}"); done
    if [[ -d $model && $(nmt-gru info -m "$model" --json) == *"\"vocab_size\": $size,"* ]]; then
        vocabulary=(--tokenizer "$model")
    elif [[ $name == en-fr-cho && $size == 16000 ]]; then
        vocabulary=(--tokenizer "$folder/en-fr")
    fi
    nmt-gru prepare "${data[@]}" --valid "$corpora/varied/valid" "${vocabulary[@]}" \
        --valid "$corpora/newstest/newstest2013" --src $src --tgt $tgt --out "$folder/$1"
}

# likelihood STAGE MIX STEPS BATCH RATE DECAY [SETTING...]: train, and set `trained`.
likelihood() {
    local stage=$1 mix=$2 steps=$3 batch=$4 rate=$5 decay=$6 options=(--init-from "$model")
    shift 6
    [[ -f $folder/$mix/corpus.json ]] || prepare "$mix"
    ((stage == 1)) && [[ $name != fr-en ]] && options=()
    if ((stage > 1)) && [[ ! -d $model-$stage ]] &&
        ! cmp -s "$model/tokenizer.model" "$folder/$mix/tokenizer.model"; then
        python "$scripts/tools/change_vocabulary.py" "$model" "$folder/$mix" "$model" \
            ${like[@]+"${like[@]}"}
    fi
    for setting in $shape train.batch_tokens="$batch" train.learning_rate="$rate" \
        train.decay="$decay" train.weight_decay=0.1 train.softmax_samples=1500 \
        train.valid_every=1000000 "$@"; do
        options+=(--set "$setting")
    done
    nmt-gru train --data "$folder/$mix" --src $src --tgt $tgt --preset $preset \
        --nproc "${NPROC:-1}" --steps "$steps" ${options[@]+"${options[@]}"} --out "$model-$stage"
    trained=$model-$stage/last
}

# risk STAGE MIX SEED: the same, for minimum risk training. An interruption restarts it.
risk() {
    local data=()
    trained=$model-$1
    [[ -f $trained/config.json ]] && return
    write_text "$2"
    for group in $groups; do data+=(--data "$text/$group"); done
    python "$scripts/tools/minimum_risk.py" "$model" "$trained" "${data[@]}" --seed "$3"
}

# mean SHARE: replace `trained` by the mean of it and the model that it started from.
mean() {
    # Once the mean is written, $model may have been replaced by it.
    [[ -f $model-$stage-mean/config.json ]] ||
        python "$scripts/tools/average_models.py" "$model" "$trained" "$model-$stage-mean" \
            --share "$1"
    trained=$model-$stage-mean
}

for ((stage = first; stage <= last && stage <= ${#stages[@]}; stage++)); do
    [[ -f $model-$stage.done ]] && continue
    read -r -a plan <<< "${stages[stage - 1]}"
    share=
    if [[ ${plan[0]} == mean=* ]]; then share=${plan[0]#mean=} plan=("${plan[@]:1}"); fi
    if [[ ${plan[0]} == risk ]]; then risk $stage "${plan[@]:1}"; else likelihood $stage "${plan[@]}"; fi
    if [[ $share ]]; then mean "$share"; fi
    python "$scripts/tools/ship_model.py" "$trained" "$model"
    touch "$model-$stage.done"
done
