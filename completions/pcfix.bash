# Made by completions/generate.py. Do not edit.
_pcfix() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} choices=
  case "$COMP_CWORD ${COMP_WORDS[1]} $previous $word" in
    '1 '*) choices='denoise complete upsample eval info models train view --help --version' ;;
    *' denoise --outliers '*) choices='keep flag remove' ;;
    *' denoise --format '*) choices='asc csv las laz npy obj off pcd ply pts tsv txt xyz' ;;
    *' denoise --model '*) choices='ascent score thin-walls' ;;
    *' denoise --surface-model '*) choices='surface' ;;
    *' denoise --device '*) choices='auto cpu cuda mps' ;;
    *' denoise '*' -'*) choices='--output -o --fast --noise --max-move --outliers --diagnostics --format --in-place --skip-existing --report --quiet -q --model --surface-model --device --threads --max-memory --scratch --scheduler --gpus --help -h' ;;
    *' complete --up '*) choices='x y z -x -y -z' ;;
    *' complete --format '*) choices='asc csv las laz npy obj off pcd ply pts tsv txt xyz' ;;
    *' complete --model '*) choices='unfold 2pn-tree' ;;
    *' complete --device '*) choices='auto cpu cuda mps' ;;
    *' complete '*' -'*) choices='--output -o --points --up --shape-only --keep-floor --force --format --in-place --skip-existing --report --quiet -q --model --device --threads --scheduler --gpus --help -h' ;;
    *' upsample --format '*) choices='asc csv las laz npy obj off pcd ply pts tsv txt xyz' ;;
    *' upsample --model '*) choices='ascent score thin-walls' ;;
    *' upsample --device '*) choices='auto cpu cuda mps' ;;
    *' upsample '*' -'*) choices='--output -o --factor --format --in-place --skip-existing --report --quiet -q --model --device --threads --scheduler --gpus --help -h' ;;
    *' eval --up '*) choices='x y z -x -y -z' ;;
    *' eval '*' -'*) choices='--mesh --reference --input --samples --report --distances --picture --up --fail-above --fail-below --quiet -q --help -h' ;;
    *' info --format '*) choices='asc csv las laz npy obj off pcd ply pts tsv txt xyz' ;;
    *' info '*' -'*) choices='--json --format --help -h' ;;
    *' models '*' -'*) choices='--json --help -h' ;;
    *' train --arch '*) choices='ascent score unfold pn-fc pn-tree 2pn-fc 2pn-tree surface' ;;
    *' train --from '*) choices='ascent unfold surface screen score 2pn-tree thin-walls' ;;
    *' train --device '*) choices='auto cpu cuda mps' ;;
    *' train '*' -'*) choices='--output -o --arch --from --minutes --steps --resume --config --unsupervised --up --batch --learning-rate --lr --seed --set --quiet -q --device --threads --help -h' ;;
    '2 train '*) choices='denoise complete surface' ;;
    *' view --up '*) choices='x y z -x -y -z' ;;
    *' view '*' -'*) choices='--up --picture --help -h' ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _pcfix pcfix
