# Made by completions/generate.py. Do not edit.
_pcfix() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} choices=
  case "$COMP_CWORD ${COMP_WORDS[1]} $previous $word" in
    '1 '*) choices='denoise complete upsample convert eval info models train view --help --version' ;;
    *' denoise --along '*) choices='any normal z ray' ;;
    *' denoise --normals '*) choices='refresh keep add' ;;
    *' denoise --outliers '*) choices='keep flag remove' ;;
    *' denoise --format '*) choices='asc csv e57 las laz npy obj off pcd ply pts stl tsv txt xyz xyzn xyzrgb' ;;
    *' denoise --model '*) choices='ascent light score' ;;
    *' denoise --surface-model '*) choices='surface' ;;
    *' denoise --device '*) choices='auto cpu cuda mps' ;;
    *' denoise '*' -'*) choices='--output -o --fast --noise --max-move --along --classes --normals --outliers --outlier-threshold --diagnostics --format --columns --in-place --skip-existing --report --quiet -q --model --surface-model --device --threads --max-memory --scratch --scheduler --gpus --help -h' ;;
    *' complete --up '*) choices='x y z -x -y -z' ;;
    *' complete --normals '*) choices='keep add' ;;
    *' complete --format '*) choices='asc csv e57 las laz npy obj off pcd ply pts stl tsv txt xyz xyzn xyzrgb' ;;
    *' complete --model '*) choices='unfold 2pn-tree' ;;
    *' complete --device '*) choices='auto cpu cuda mps' ;;
    *' complete '*' -'*) choices='--output -o --points --up --viewpoint --holes --mesh --normals --shape-only --keep-floor --force --format --columns --in-place --skip-existing --report --quiet -q --model --device --threads --max-memory --scratch --scheduler --gpus --help -h' ;;
    *' upsample --format '*) choices='asc csv e57 las laz npy obj off pcd ply pts stl tsv txt xyz xyzn xyzrgb' ;;
    *' upsample --model '*) choices='ascent light score' ;;
    *' upsample --device '*) choices='auto cpu cuda mps' ;;
    *' upsample '*' -'*) choices='--output -o --factor --format --columns --in-place --skip-existing --report --quiet -q --model --device --threads --scheduler --gpus --help -h' ;;
    *' convert --format '*) choices='asc csv e57 las laz npy obj off pcd ply pts stl tsv txt xyz xyzn xyzrgb' ;;
    *' convert '*' -'*) choices='--output -o --format --columns --skip-existing --report --quiet -q --threads --max-memory --help -h' ;;
    *' eval --align '*) choices='global fine' ;;
    *' eval --up '*) choices='x y z -x -y -z' ;;
    *' eval '*' -'*) choices='--mesh --reference --input --tolerance --align --unit --columns --samples --report --distances --picture --up --fail-above --fail-below --quiet -q --help -h' ;;
    *' info --format '*) choices='asc csv e57 las laz npy obj off pcd ply pts stl tsv txt xyz xyzn xyzrgb' ;;
    *' info '*' -'*) choices='--json --format --columns --help -h' ;;
    *' models '*' -'*) choices='--json --help -h' ;;
    *' train --arch '*) choices='ascent light score unfold pn-fc pn-tree 2pn-fc 2pn-tree surface' ;;
    *' train --from '*) choices='ascent light unfold surface score 2pn-tree' ;;
    *' train --device '*) choices='auto cpu cuda mps' ;;
    *' train '*' -'*) choices='--output -o --arch --from --minutes --steps --resume --config --unsupervised --up --columns --batch --learning-rate --lr --seed --set --quiet -q --device --threads --help -h' ;;
    '2 train '*) choices='denoise complete surface' ;;
    *' view --up '*) choices='x y z -x -y -z' ;;
    *' view '*' -'*) choices='--up --picture --columns --help -h' ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _pcfix pcfix
