# Neovim's own client talks to the language server, with the set-up that docs/editors.md gives.
source .ci/lib.sh
PATH=$cache/nvim/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if ! nvim --headless --clean -c 'if has("nvim-0.11") | quit | else | cquit | endif' 2>/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "skipped: this needs Neovim 0.11 or later, or micromamba to install it"
        exit 0
    fi
    micromamba create -q -y -p "$cache/nvim" --override-channels -c conda-forge 'nvim>=0.11'
    hash -r
fi
XDG_STATE_HOME=$work nvim --headless --clean -l tests/data/editor/neovim.lua docs/editors.md "$work/kernel.s"
