# These are the functions that jq has and jaq lacks, or that jaq defines differently.
def jaq_join(glue): join(glue);
def join(glue): map(if . == null then "" else . end) | jaq_join(glue);
def IN(source): any(source == .; .);
def IN(source; wanted): any(source == wanted; .);
def INDEX(source; key): reduce source as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);
def @csv: map(if isstring then "\"" + (split("\"") | join("\"\"")) + "\"" elif . == null then "" else tojson end) | join(",");
def @tsv: map(
  if isstring then gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\r"; "\\r") | gsub("\n"; "\\n")
  elif . == null then "" else tojson end
) | join("\t");
def _whole_numbers: if isnumber then (if fabs < 1e17 and . == floor then floor else . end)
  elif isarray or isobject then map_values(_whole_numbers) else . end;
def jaq_tojson: tojson;
def tojson: _whole_numbers | jaq_tojson;
def tostring: if isstring then . else tojson end;
def from_entries: reduce .[] as $entry ({}; .[
  $entry | .key // .name // .Name // .Key | tostring
] = ($entry | if has("value") then .value else .Value end));
def _without($path):
  if ($path | length) == 0 or . == null then null
  elif ($path | length) > 1 then (if .[$path[0]] == null then . else .[$path[0]] |= _without($path[1:]) end)
  elif isobject then with_entries(select(.key != $path[0]))
  else getpath($path) |= empty end;
def delpaths($paths): reduce ($paths | unique | reverse)[] as $path (.; _without($path));
def del(f): delpaths([path(f)]);
