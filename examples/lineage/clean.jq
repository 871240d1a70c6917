# Keeps the active users who have an address, and tidies them.
map(
  select(.active and .email != null)
  | {id, name: (.name | gsub("^ +| +$"; "")), email: (.email | ascii_downcase)}
)
