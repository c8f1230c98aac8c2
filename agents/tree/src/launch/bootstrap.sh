# Starts an agent on another host. The lines are joined into one and put in single quotes for any
# login shell, so they hold no single quote, backslash or exclamation mark. Names come on standard
# input, where no shell interprets them.
read -r size stamp;
IFS= read -r binary;
if [ -x "$binary" ] && [ "$(stat -L -c %s.%Y "$binary")" = "$size.$stamp" ]; then
  exec 8<"$binary";
else
  # No shared file system. The copy has lost its name before it is written, so none is left behind.
  for folder in "${TMPDIR:-/tmp}" /tmp /dev/shm /var/tmp "$HOME"; do
    copy=$(mktemp "$folder/rankscope.XXXXXX" 2>/dev/null) || continue;
    chmod 700 "$copy";
    [ -x "$copy" ] && exec 8<"$copy" && found=yes;
    rm -f "$copy";
    [ "$found" = yes ] && break;
  done;
  [ "$found" = yes ] || { echo "no folder there can hold a program, so set TMPDIR to one" >&2; exit 1; };
  echo rankscope:send;
  head -c "$size" >/proc/self/fd/8 || exit 1;
fi;
echo rankscope:orders;
# All that the agent starts inherits descriptor 9, so cat lasts until the last of them has ended.
# Slurm would otherwise end them together with a relay that dies, before they can be adopted.
/proc/self/fd/8 agent 9>&1 | cat
