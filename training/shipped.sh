#!/bin/sh
# Trains a checkpoint that ships with onlevel: training/shipped.sh en|ja DATA OUTPUT
set -eu
language=$1 corpora=$2/$1/corpora output=$3

case $language in
en) set -- --prefixes 400000 --drills 300000 \
    --text "$corpora/topical-chat.txt.gz" \
    --credit "Topical-Chat (alexa/Topical-Chat): CDLA-Sharing 1.0" \
    --text "$corpora/synthetic-persona-chat.txt.gz" \
    --credit "Synthetic-Persona-Chat (google-research-datasets/Synthetic-Persona-Chat): CC BY 4.0" \
    --credit "Words and levels: cefrpy, after CEFR-J (Tono Laboratory, TUFS)" ;;
ja) set -- --prefixes 900000 --max-sentences 200000 \
    --text "$corpora/real-persona-chat.tsv.gz" \
    --credit "RealPersonaChat (nu-dialogue/real-persona-chat): CC BY-SA 4.0" \
    --text "$corpora/tatoeba.txt.gz" \
    --credit "Tatoeba contributors, 2023-12-20: CC BY 2.0 FR" \
    --credit "Words and levels: OpenJLPT (evanclan/OpenJLPT): CC BY-SA 4.0" ;;
esac

exec onlevel train --language "$language" --base small --output "$output" "$@" \
    --credit "Word frequencies: wordfreq (Robyn Speer): CC BY-SA 4.0"
