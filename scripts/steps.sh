# Runs a script's steps, some beside the others, and ends with a table of their times.

scratch=$(mktemp -d)
touch "$scratch/times"

# Takes a title and a command.
step() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
    # In a shell of its own, so that it is not charged for what runs beside it.
    (
        TIMEFORMAT="$SECONDS %0R %0U %0S $1"
        set +e
        { time { (set -e; "${@:2}") 2>&3 3>&-; }; } 3>&2 2>>"$scratch/times"
    )
}

# Starts a function in the background. Takes its name.
aside() {
    # A group of its own can be stopped whole.
    set -m
    {
        set +m
        "$1"
    } >"$scratch/$1.log" 2>&1 </dev/null &
    echo $! >"$scratch/$1.pid"
    set +m
}

# Waits for such a function, prints what it printed, and fails if it did.
join() {
    local status=0
    wait "$(<"$scratch/$1.pid")" || status=$?
    rm "$scratch/$1.pid"
    cat "$scratch/$1.log"
    return "$status"
}

end() {
    for running in "$scratch"/*.pid; do
        [ ! -e "$running" ] || kill -- "-$(<"$running")" 2>/dev/null || true
    done
    printf '\n%6s %6s %6s  %s\n' start wall CPU "step (seconds)"
    sort -n "$scratch/times" | while read -r start wall user system title; do
        printf '%6d %6d %6d  %s\n' "$start" "$wall" $((user + system)) "$title"
    done
    printf '%6s %6d %6s  %s\n' "" "$SECONDS" "" "in all"
    rm -rf "$scratch"
}
trap end EXIT
