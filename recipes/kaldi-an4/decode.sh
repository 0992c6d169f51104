#!/usr/bin/env bash
# Usage: decode.sh MODEL GRAPH DATA OUT [DEV]
# Kaldi chooses the LM weight and penalty on whatever it scores. Given DEV's result, this takes them
# from there.
set -euo pipefail
model=$1 graph=$2 data=$3 out=$4

grid=(--min-lmwt 7 --max-lmwt 20)
if [ $# = 5 ]; then
  chosen=$5/scoring_kaldi/wer_details
  grid=(--min-lmwt "$(<"$chosen/lmwt")" --max-lmwt "$(<"$chosen/lmwt")" --word-ins-penalty "$(<"$chosen/wip")")
fi
steps/decode.sh --nj 1 --skip-scoring true --model "$model/final.mdl" "$graph" "$data" "$out"
steps/scoring/score_kaldi_wer.sh "${grid[@]}" "$data" "$graph" "$out"
