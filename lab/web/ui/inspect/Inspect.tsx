export function Inspect() {
  return <p class="empty">Inspect</p>;
}
