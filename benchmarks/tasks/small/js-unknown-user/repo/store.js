const users = new Map([[1, { name: "admin" }]]);

export async function findUser(id) {
  return users.get(id) ?? null;
}
