-- Argo CD's health check for a TenantStatus. It uses none of Lua's libraries, which Argo CD leaves out by default.
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, healthy = conditions.Ready, conditions.Healthy

if ready == nil or healthy == nil or status.observedGeneration ~= obj.metadata.generation then
  return {status = "Progressing", message = "Waiting for nsdash. Does the namespace have its label?"}
end
if status.health == "error" then
  return {status = "Degraded", message = healthy.message}
end
if ready.status ~= "True" then
  -- A namespace that is not served yet has only a warning. It gets an error if that lasts.
  local is_on_its_way = status.phase == "pending" or status.phase == "active"
  return {status = is_on_its_way and "Progressing" or "Degraded", message = ready.message}
end
if healthy.status == "Unknown" then
  return {status = "Progressing", message = healthy.message}
end
-- A warning is shown, and holds no sync back.
return {status = "Healthy", message = healthy.message}
