export function table(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("   ")
      .trimEnd(),
  );
}

export function heading(text: string): void {
  console.log(`\n${text}\n`);
}

export function print(lines: readonly string[]): void {
  for (const line of lines) console.log(`   ${line}`.trimEnd());
}
