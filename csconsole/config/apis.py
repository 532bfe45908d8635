"""What `api` of a provider may be, and what `params` of a role may hold."""

# Each is PydanticAI's name for a provider, with its usual address. An empty one has none.
USUAL_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "openai-responses": "https://api.openai.com/v1",
    "openai-chat": "https://api.openai.com/v1",
    "deepseek": "https://api.deepseek.com",
    "google": "https://generativelanguage.googleapis.com/v1beta/openai",
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "ollama": "http://127.0.0.1:11434/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "vllm": "http://127.0.0.1:8000/v1",
    "xai": "https://api.x.ai/v1",
    "alibaba": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    "cerebras": "https://api.cerebras.ai/v1",
    "crusoe": "https://api.inference.crusoecloud.com/v1",
    "fireworks": "https://api.fireworks.ai/inference/v1",
    "github-copilot": "https://api.githubcopilot.com",
    "heroku": "https://us.inference.heroku.com/v1",
    "meta": "https://api.meta.ai/v1",
    "moonshotai": "https://api.moonshot.ai/v1",
    "nebius": "https://api.studio.nebius.com/v1",
    "otari": "https://api.otari.ai/api/v1",
    "ovhcloud": "https://oai.endpoints.kepler.ai.cloud.ovh.net/v1",
    "sambanova": "https://api.sambanova.ai/v1",
    "stav": "https://api.stav.ai/v1",
    "together": "https://api.together.xyz/v1",
    "vercel": "https://ai-gateway.vercel.sh/v1",
    "zai": "https://api.z.ai/api/paas/v4",
    **dict.fromkeys(("azure", "azure-responses", "bedrock-mantle", "litellm", "snowflake"), ""),
}
LOCAL = ("ollama", "vllm")  # They need no key.
# These are called through an SDK of their own, which also knows their address.
OWN_SDK = ("bedrock", "cloudflare", "cohere", "google-cloud", "huggingface")

# These choose among a model's prices, and `llm.prices` refuses a value that has none.
PRICED_PARAMS = ("service_tier", "speed", "inference_geo")
# These cost nothing, or only tokens within `max_tokens`. OpenRouter reports what `provider` costs.
FREE_PARAMS = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "stop_sequences", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "repeat_penalty", "repetition_penalty"),
    *("reasoning", "reasoning_effort", "thinking", "enable_thinking", "chat_template_kwargs"),
    *("verbosity", "text", "parallel_tool_calls", "random_seed", "safe_prompt", "provider"),
    *("user", "metadata", "store", "safety_identifier", "prompt_cache_key"),
)
