import { authorization, call } from "./page.js";

SwaggerUIBundle({
  dom_id: "#reference",
  spec: await call("openapi.json"),
  validatorUrl: null,
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...authorization() } }),
});
